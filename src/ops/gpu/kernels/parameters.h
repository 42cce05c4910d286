// What the kernels share with the host. Groups are numbered along one axis, with 64 bits: work that is too large for
// one launch takes several, so every struct of parameters starts with the number of its launch's first group.
#ifndef INGOT_OPS_PARAMETERS_H
#define INGOT_OPS_PARAMETERS_H

#define MAX_AXES 8

#define COMBINE_ADD 0
#define COMBINE_SUBTRACT 1
#define COMBINE_MULTIPLY 2
#define COMBINE_DIVIDE 3

/// Reads two operands, in elements, along the axes of a result.
typedef struct {
  int64_t first_group;
  int64_t count;
  int64_t sizes[MAX_AXES];
  int64_t a_strides[MAX_AXES];
  int64_t b_strides[MAX_AXES];
  int64_t a_offset;
  int32_t axes;
  int32_t combination;
} WalkParameters;

/// Run i of a dense tensor belongs to the elements from `offset + i * stride` on of another.
typedef struct {
  int64_t first_group;
  int64_t count;
  int64_t length;
  int64_t stride;
  int64_t offset;
} RunParameters;

#define TRANSPOSE_TILE 32

typedef struct {
  int64_t first_group;
  int64_t rows;
  int64_t columns;
} TransposeParameters;

typedef struct {
  int64_t first_group;
  int64_t terms;
  int64_t inner;
  int64_t parts;
  int32_t strip;  ///< Neighbouring sums in a group: a power of two, up to 32.
} SumParameters;

#define KIND_UNSIGNED 0
#define KIND_SIGNED 1
#define KIND_IEEE 2
#define KIND_NAN_ONLY 3
#define KIND_FINITE 4

typedef struct {
  int32_t kind;
  int32_t bits;
  int32_t mantissa_bits;
} Format;

typedef struct {
  int64_t first_group;
  int64_t count;
  Format from;
  Format to;
} ConvertParameters;

#define FUNCTION_EXP 0
#define FUNCTION_LOG 1
#define FUNCTION_SQRT 2
#define FUNCTION_TANH 3
#define FUNCTION_SIGMOID 4
#define FUNCTION_SOFTPLUS 5
#define FUNCTION_CLAMP 6

typedef struct {
  int64_t first_group;
  int64_t count;
  int32_t kind;
  float low;
  float high;
} FunctionParameters;

#define ACTIVATION_NONE 0
#define ACTIVATION_GELU 1
#define ACTIVATION_GELU_TANH 2
#define ACTIVATION_SILU 3
#define ACTIVATION_RELU 4

typedef struct {
  int64_t first_group;
  int64_t count;
  int32_t activation;
  int32_t slope;
  int32_t has_factor;
} ActivateParameters;

typedef struct {
  int64_t first_group;
  int64_t width;
  float epsilon;
  int32_t centred;
  int32_t has_bias;
} NormParameters;

typedef struct {
  int64_t first_group;
  int64_t tokens;
  int64_t heads;
  int64_t pairs;
  int64_t head_size;
} RopeParameters;

typedef struct {
  int64_t first_group;
  int64_t count;
  int64_t length;  ///< Of a seed's part.
  uint64_t threshold;
  uint64_t salt;
  float scale;
} DropoutParameters;

typedef struct {
  int64_t first_group;
  int64_t width;
  int32_t ignored_label;
  uint32_t check;
} SoftmaxParameters;

typedef struct {
  int64_t first_group;
  int64_t count;
  int32_t width;
  int32_t k;
} TopKParameters;

#define SQUARE 32

typedef struct {
  int64_t first_group;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  int32_t a_transposed;
  int32_t b_transposed;
} MatmulParameters;

typedef struct {
  int64_t first_group;
  int64_t tokens;
  int64_t heads;
  int64_t shared_heads;
  int64_t head_size;
  int64_t window;
  uint64_t salt;  ///< This and the next two are those of ops::AttentionDropout.
  int32_t drop_threshold;
  float kept_scale;
  float scale;
  int32_t causal;
  int32_t is_packed;
  int32_t to_keys;  ///< Of a gradient: whether it is that of the keys and values, or of the queries.
} BatchAttentionParameters;

typedef struct {
  int64_t first_group;
  int64_t count;
  int64_t height;
  int64_t width;
  int32_t owners;
  int32_t skipped;
} AddRowsParameters;

typedef struct {
  int64_t first_group;
  int64_t count;
  int32_t averages;  ///< 2 for AdamW; 1 or 0 for SGD with or without momentum.
  float weight_decay;
  float mean_keeps;
  float mean_takes;
  float square_keeps;
  float square_takes;
  float epsilon;
} UpdateParameters;

// The formats of tensor/formats. The lists are those of its enumerations.
#define GROUP_WEIGHTS 64
#define PANEL_ROWS 16
#define Q4_SIZES 0x2D221B15100B0602U  // The positive levels, from the lowest byte up.
enum { FAMILY_ROTATED, FAMILY_BLOCKS, FAMILY_FLOATS };
enum { LEVELS_INTEGERS, LEVELS_TABLE, LEVELS_E4M3, LEVELS_E5M2, LEVELS_F16 };
enum { SPAN_NONE, SPAN_E8M0, SPAN_BF16, SPAN_F16, SPAN_F16_AND_OFFSET, SPAN_F32, SPAN_F32_AND_ZERO };
enum { BLOCK_NONE, BLOCK_BYTE, BLOCK_TWO_BYTES, BLOCK_TWO_NIBBLES };

/// Places are in words of 32 bits.
typedef struct {
  int64_t first_panel;
  int64_t panel_words;
  int64_t first_block_entry;  ///< This and the next are from the start of a panel.
  int64_t first_line;
  uint64_t low_table;  ///< This and the next have a byte for each code of a table: its level plus the zero.
  uint64_t high_table;
  int32_t family;
  int32_t bits;
  int32_t levels;
  int32_t zero;
  int32_t first_width;  ///< This and the next are those of the first two planes.
  int32_t second_width;
  int32_t block_shift;
  int32_t span_shift;
  int32_t span_entry;
  int32_t block_entry;
} QuantizedLayout;

typedef struct {
  int64_t first_group;
  int64_t rows;
  int64_t width;
  QuantizedLayout layout;  ///< This and the next two are those of a quantized table, which may be a stack.
  int64_t matrix_rows;
  int64_t matrix_stride;
  uint32_t check;
} EmbeddingParameters;

#define MAX_PRODUCTS 3

// multiply_vectors: a subgroup takes this many rows of x, and of the weights.
#define VECTOR_TOKENS 4
#define VECTOR_COLUMNS 4

// multiply_row: a group takes this many rows of the weights, and a thread this many chunks of each in a round.
#define ROW_COLUMNS 4
#define ROW_STEPS 2

// multiply_quantized_vectors: the rows of x of a group.
#define QUANTIZED_TOKENS 8

// multiply_quantized_row: a thread transforms this many elements of x in a round.
#define OCTET 8

// finish_products: the columns of a thread.
#define FINISH_COLUMNS 4

// multiply_tiles: a group takes TILE_COLUMNS rows of the weights, with TILE_LANES threads side by side.
#define TILE_COLUMNS 64
#define TILE_LANES 16
#define TILE_THREAD_ROWS 8

typedef struct {
  int64_t first_group;
  int64_t rows;
  int64_t depth;
  int64_t bands;  ///< Of rows. A group takes one band, and one block of one product's columns.
  int64_t columns[MAX_PRODUCTS];
  int64_t first_block[MAX_PRODUCTS];
  QuantizedLayout layout;  ///< Of quantized weights.
  uint32_t biases;         ///< A bit for each product that has one.
  int32_t has_residual;
  int32_t activation;
  int32_t gated;
  int32_t has_norm;  ///< For the products of one row, as is the next.
  float epsilon;
} LinearParameters;

// multiply_experts: the pairs of a group.
#define EXPERT_BAND 8

typedef struct {
  int64_t first_group;
  int64_t pairs;
  int64_t experts;
  int64_t first_expert;
  int64_t chosen;
  int64_t a_sharing;  ///< The neighbouring pairs that have one row of the first operand.
  int64_t b_sharing;
  int64_t depth;
  int64_t columns;
  int64_t matrix_stride;  ///< This and the next two are in elements of the stack.
  int64_t row_stride;
  int64_t depth_stride;
  QuantizedLayout layout;  ///< All zeros unless the stack is quantized.
  int32_t has_bias;
  int32_t activation;
} ExpertParameters;

// gather_rows: x as the matrix units take it, [rows + SPARE_ROWS, parts, padded depth], with zeros for padding.
#define SPARE_ROWS 16
#define BAND_ROWS 32  // Of one pass over the weights.
#define STRIP_DEPTH (2 * GROUP_WEIGHTS)  // What a subgroup takes in a round; the depth is padded to a multiple of it.

typedef struct {
  int64_t first_group;
  int64_t rows;
  int64_t depth;
  int64_t padded_depth;
  int64_t sharing;  ///< If it is not 0, the rows are the sorted pairs of ExpertParameters, and this is its a_sharing.
  int32_t parts;
  int32_t has_norm;
  float epsilon;
} GatherParameters;

#define QUERY_LANES 8
#define KEY_TILE 32
#define PAGE_TOKENS 64
#define SCALE_BYTES 4
#define HEAD_SLICE 128
#define PART_HEADER 2
#define TENSOR_QUERIES 64  // Of a group of attend_tiles.
#define MAX_SPLITS 32      // One for each lane of a subgroup.
#define NARROW_HEAD_CHUNKS 16  // This and the next are the most that the two forms of attend_token take.
#define WIDE_HEAD_CHUNKS 32

typedef struct {
  int64_t first_group;
  int64_t tokens;
  int64_t cache_heads;
  int64_t sharing;  ///< Query heads to a cache head.
  int64_t head_size;
  int64_t padded_size;
  int64_t capacity;
  int64_t window;
  int64_t limit;  ///< The first position that is refused; past the capacity, for a ring or with page tables.
  int64_t splits;
  int64_t table_size;  ///< The entries of the page tables; 0 without them.
  float scale;
  uint32_t check;
  int32_t has_parts;  ///< With several splits, or with sinks.
  int32_t has_sinks;
  int32_t rotates_queries;  ///< For attend_token, as is the next.
  int32_t rotates_keys;
} AttentionParameters;

typedef struct {
  int64_t first_group;
  int64_t tokens;
  int64_t heads;
  int64_t sharing;  ///< Heads of the values to one of the keys.
  int64_t depth;
  int64_t columns;
  int64_t slots;
  uint32_t check;
} RecurrentParameters;

#define SAMPLING_PART 1024
#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

typedef struct {
  int64_t first_group;
  int64_t vocabulary;
  int64_t parts;      ///< Of a row.
  int32_t by_count;   ///< Whether the cut being sought is that of top_k, or of top_p.
  int32_t shift;      ///< Of the digit being sought.
  float unit_weight;  ///< Of the likeliest token.
} SamplingParameters;

typedef struct {
  uint64_t wanted;  ///< The mass still to be found among the keys that start with `prefix`.
  uint32_t prefix;
  uint32_t lowest_key;  ///< That the finished cuts keep.
} SamplingCut;

#endif
