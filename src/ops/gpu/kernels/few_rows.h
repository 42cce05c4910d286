// Products of a few rows of x on a GPU's matrix units, where the time is that of reading the weights. A group takes
// PANEL_ROWS rows of them and up to BAND_ROWS of x, and its subgroups take turns along the depth. A thread restores one
// group of one row, as in quantized_weights.kernel, and hands it to its subgroup in two halves through shared memory.
//
// A file that includes this has described its units, after products.h and quantized.h:
//   SIDE               of a matrix
//   Operand, Eight     the type of a factor, and 8 of them
//   QUANTIZED_PARTS    into how many Operands a float is cut where the weights are quantized
//   eight_of           one of those parts of 8 floats
//   subgroup_barrier   makes a subgroup's writes to shared memory visible to it
//   Left, Right, Sums  with clear_sums, load_left, load_right (which transposes), add_product and store_sums
#define BAND_MATRICES (BAND_ROWS / SIDE)
#define PANEL_MATRICES (PANEL_ROWS / SIDE)
#define HALF_GROUP (GROUP_WEIGHTS / 2)
#define STAGE_STRIDE (GROUP_WEIGHTS + OCTET)  // So that neighbouring rows start in different banks.

static_assert(SIDE <= SPARE_ROWS && INGOT_SUBGROUP_SIZE == 2 * PANEL_ROWS, "a subgroup takes two groups of a panel");

/// A subgroup's own.
struct alignas(32) Stage {
  Operand weights[QUANTIZED_PARTS][PANEL_ROWS * STAGE_STRIDE];
  float sums[BAND_ROWS * PANEL_ROWS];
};

// A group for each row of `out`, which may first take its RMS norm. A third part repeats the first.
INGOT_GROUP_KERNEL(gather_rows, GatherParameters, p, INGOT_IN(float, x), INGOT_IN(float, norm_weight),
                   INGOT_IN(int32_t, sorted), INGOT_OUT(Operand, out))
  INGOT_SHARED(float, squares, SUBGROUPS);
  const int64_t depth = GROUP_NUMBER < p.rows ? p.depth : 0;
  const int64_t row = depth == 0 ? 0 : (p.sharing > 0 ? sorted[GROUP_NUMBER] / p.sharing : GROUP_NUMBER) * depth;
  float square = 0.0F;
  for (int64_t i = local_id(0); p.has_norm && i < depth; i += GROUP_THREADS) square = fma(x[row + i], x[row + i], square);
  SUM_OVER_GROUP(square, squares);
  const float scale = rsqrt(square / (float)p.depth + p.epsilon);
  for (int64_t first = local_id(0) * OCTET; first < p.padded_depth; first += GROUP_THREADS * OCTET) {
    float values[OCTET];
    INGOT_UNROLL for (int32_t i = 0; i < OCTET; ++i) {
      values[i] = first + i < depth ? x[row + first + i] : 0.0F;
      if (p.has_norm && first + i < depth) values[i] = values[i] * scale * norm_weight[first + i];
    }
    for (int32_t part = 0; part < p.parts; ++part) {
      *(INGOT_DEVICE_PTR(Eight))(out + (GROUP_NUMBER * p.parts + part) * p.padded_depth + first) = eight_of(values, part % 2);
    }
  }
INGOT_END

/// What a thread multiplies: a row of a matrix that is quantized, or else of bf16 in whole chunks.
typedef struct {
  INGOT_DEVICE_PTR(const Stored) matrix;
  int64_t row;
  int64_t depth;  ///< 0 for a product that gives zeros.
  INGOT_DEVICE_PTR(const Operand) x;
  int32_t rows;
} Band;

INGOT_FUNCTION int32_t parts_of(QuantizedLayout layout) { return layout.panel_words > 0 ? QUANTIZED_PARTS : 1; }

INGOT_FUNCTION int64_t padded(int64_t depth) { return blocks_of(depth, STRIP_DEPTH) * STRIP_DEPTH; }

INGOT_FUNCTION void load_weights(INGOT_PRIVATE_PTR(float) weights, Band band, QuantizedLayout layout, int64_t group) {
  const int32_t count = at_most(band.depth - group * GROUP_WEIGHTS, GROUP_WEIGHTS);
  if (layout.panel_words > 0 && count > 0) {
    restore_group(weights, band.matrix, layout, band.row, group);
    return;
  }
  INGOT_DEVICE_PTR(const Stored) own = band.matrix + band.row * band.depth + group * GROUP_WEIGHTS;
  INGOT_UNROLL for (int32_t first = 0; first < GROUP_WEIGHTS; first += CHUNK) {
    const Chunk chunk = unpack(first < count ? load_packet(own + first) : zero_packet());
    INGOT_UNROLL for (int32_t f = 0; f < CHUNK_FOURS; ++f) {
      weights[first + 4 * f] = chunk.fours[f].x;
      weights[first + 4 * f + 1] = chunk.fours[f].y;
      weights[first + 4 * f + 2] = chunk.fours[f].z;
      weights[first + 4 * f + 3] = chunk.fours[f].w;
    }
  }
}

/// Adds the products of what is staged, which is the same half of two groups. x is at the first of those halves. The
/// product of two second parts is too small to count.
INGOT_FUNCTION void add_staged(INGOT_PRIVATE_PTR(Sums) sums, INGOT_SHARED_PTR(Stage) stage, INGOT_DEVICE_PTR(const Operand) x,
                               int32_t rows, int32_t parts, int32_t part_stride) {
  for (int32_t k = 0; k < GROUP_WEIGHTS; k += SIDE) {
    INGOT_UNROLL for (int32_t r = 0; r < BAND_MATRICES; ++r) {
      for (int32_t of_x = 0; r * SIDE < rows && of_x < parts; ++of_x) {
        Left left;
        load_left(&left, x + (r * SIDE * parts + of_x) * part_stride + k + k / HALF_GROUP * HALF_GROUP, parts * part_stride);
        for (int32_t of_weights = 0; of_x + of_weights < parts; ++of_weights) {
          INGOT_UNROLL for (int32_t c = 0; c < PANEL_MATRICES; ++c) {
            Right right;
            load_right(&right, stage->weights[of_weights] + c * SIDE * STAGE_STRIDE + k, STAGE_STRIDE);
            add_product(sums + r * PANEL_MATRICES + c, &left, &right);
          }
        }
      }
    }
  }
}

/// Leaves in each subgroup's Stage its share of the sums [rows, PANEL_ROWS]. A barrier must follow.
INGOT_FUNCTION void sum_band(INGOT_SHARED_PTR(Stage) stages, Band band, QuantizedLayout layout, int32_t member) {
  INGOT_SHARED_PTR(Stage) stage = stages + member / INGOT_SUBGROUP_SIZE;
  const int32_t parts = parts_of(layout);
  const int32_t second = member % INGOT_SUBGROUP_SIZE / PANEL_ROWS;
  Sums sums[BAND_MATRICES * PANEL_MATRICES];
  INGOT_UNROLL for (int32_t s = 0; s < BAND_MATRICES * PANEL_MATRICES; ++s) clear_sums(sums + s);
  for (int64_t start = member / INGOT_SUBGROUP_SIZE * STRIP_DEPTH; start < band.depth; start += SUBGROUPS * STRIP_DEPTH) {
    float weights[GROUP_WEIGHTS];
    load_weights(weights, band, layout, start / GROUP_WEIGHTS + second);
    INGOT_UNROLL for (int32_t first = 0; first < GROUP_WEIGHTS; first += HALF_GROUP) {
      for (int32_t part = 0; part < parts; ++part) {
        INGOT_SHARED_PTR(Operand) own = stage->weights[part] + member % PANEL_ROWS * STAGE_STRIDE + second * HALF_GROUP;
        INGOT_UNROLL for (int32_t i = 0; i < HALF_GROUP; i += OCTET) {
          *(INGOT_SHARED_PTR(Eight))(own + i) = eight_of(weights + first + i, part);
        }
      }
      subgroup_barrier();
      add_staged(sums, stage, band.x + start + first, band.rows, parts, (int32_t)padded(band.depth));
      subgroup_barrier();
    }
  }
  INGOT_UNROLL for (int32_t s = 0; s < BAND_MATRICES * PANEL_MATRICES; ++s) {
    store_sums(sums + s, stage->sums + s / PANEL_MATRICES * SIDE * PANEL_ROWS + s % PANEL_MATRICES * SIDE, PANEL_ROWS);
  }
}

INGOT_FUNCTION float total_at(INGOT_SHARED_PTR(Stage) stages, int32_t row, int32_t slot) {
  float total = 0.0F;
  for (int32_t s = 0; s < SUBGROUPS; ++s) total += stages[s].sums[row * PANEL_ROWS + slot];
  return total;
}

// The operands are as in products.h, except that x comes gathered.
INGOT_GROUP_KERNEL(multiply_few_rows, LinearParameters, p, PRODUCT_BUFFERS, INGOT_IN(Operand, gathered))
  INGOT_SHARED(Stage, stages, SUBGROUPS);
  const Share share = share_of(p, GROUP_NUMBER);
  const int32_t member = (int32_t)local_id(0);
  const int32_t slot = member % PANEL_ROWS;
  const int32_t width = p.gated ? PANEL_ROWS / 2 : PANEL_ROWS;
  const int64_t first_column = share.block * width;
  const int64_t first_row = share.band * BAND_ROWS;
  const Band band = {MATRIX_OF(slot, PANEL_ROWS), ROW_OF(first_column, slot, PANEL_ROWS), p.depth,
                     gathered + first_row * parts_of(p.layout) * padded(p.depth), at_most(p.rows - first_row, BAND_ROWS)};
  sum_band(stages, band, p.layout, member);
  group_barrier();
  for (int32_t i = member; i < band.rows * width; i += GROUP_THREADS) {
    FINISH(first_row + i / width, first_column + i % width, total_at(stages, i / width, i % width),
           p.gated ? total_at(stages, i / width, i % width + width) : 0.0F);
  }
INGOT_END

// The operands are as in experts.kernel. A group takes one expert's pairs, band by band.
INGOT_GROUP_KERNEL(multiply_expert_rows, ExpertParameters, p, INGOT_IN(Operand, gathered), INGOT_IN(int32_t, sorted),
                   INGOT_IN(Stored, stack), INGOT_IN(float, bias), INGOT_OUT(float, out))
  INGOT_SHARED(Stage, stages, SUBGROUPS);
  const int32_t member = (int32_t)local_id(0);
  const int32_t slot = member % PANEL_ROWS;
  const bool is_gated = p.activation != ACTIVATION_NONE;
  const int32_t width = is_gated ? PANEL_ROWS / 2 : PANEL_ROWS;
  const int64_t expert = GROUP_NUMBER / blocks_of(p.columns, width);
  const int64_t first_column = GROUP_NUMBER % blocks_of(p.columns, width) * width;
  const bool exists = expert < p.experts;
  const int32_t end = sorted[p.pairs + expert + 1];
  for (int32_t first = sorted[p.pairs + expert]; first < end; first += BAND_ROWS) {
    const Band band = {stack + (exists ? expert : 0) * p.matrix_stride,
                       min(first_column + slot % width, p.columns - 1) + slot / width * p.columns, exists ? p.depth : 0,
                       gathered + first * parts_of(p.layout) * padded(p.depth), at_most(end - first, BAND_ROWS)};
    sum_band(stages, band, p.layout, member);
    group_barrier();
    for (int32_t i = member; i < band.rows * width; i += GROUP_THREADS) {
      const int64_t column = first_column + i % width;
      if (column >= p.columns) continue;
      const int64_t of_bias = expert * (is_gated ? 2 : 1) * p.columns + column;
      float sum = total_at(stages, i / width, i % width) + (p.has_bias && exists ? bias[of_bias] : 0.0F);
      if (is_gated) {
        const float up = total_at(stages, i / width, i % width + width);
        sum = activation_value(p.activation, sum) * (up + (p.has_bias && exists ? bias[of_bias + p.columns] : 0.0F));
      }
      out[sorted[first + i / width] * p.columns + column] = sum;
    }
    group_barrier();
  }
INGOT_END
