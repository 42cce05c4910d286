// Follows dialect.cl for a text in which the backend cannot join the buffers. Here the preprocessor joins them.
#undef INGOT_KERNEL
#undef INGOT_GROUP_KERNEL

// It keeps one more than a kernel may have, so that the backend sees and reports the excess.
#define INGOT_FIRST_17(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) a b c d e f g h i j k l m n o p q
#define INGOT_JOIN(...) INGOT_FIRST_17(__VA_ARGS__, , , , , , , , , , , , , , , , , )
#define INGOT_OPEN_JOINED(symbol, size_symbol, Offsets, Parameters, p, ...) \
  INGOT_OPEN_KERNEL(symbol, size_symbol, Offsets, Parameters, p, INGOT_JOIN(__VA_ARGS__))

#define INGOT_KERNEL(name, ...) \
  INGOT_OPEN_JOINED(ingot_kernel_##name, ingot_size_##name, ingot_offsets_##name, __VA_ARGS__)
#define INGOT_GROUP_KERNEL(name, ...) \
  INGOT_OPEN_JOINED(ingot_kernel_##name, ingot_size_##name, ingot_offsets_##name, __VA_ARGS__) INGOT_OPEN_GROUP
