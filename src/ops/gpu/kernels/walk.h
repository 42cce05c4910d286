typedef struct {
  int64_t a;
  int64_t b;
} Offsets;

/// Where the operands hold what element `index` of the result needs.
INGOT_FUNCTION Offsets walk(WalkParameters p, int64_t index) {
  Offsets offsets;
  offsets.a = p.a_offset;
  offsets.b = 0;
  for (int32_t axis = p.axes - 1; axis > 0; --axis) {
    const int64_t outer = index / p.sizes[axis];
    const int64_t place = index - outer * p.sizes[axis];
    offsets.a += place * p.a_strides[axis];
    offsets.b += place * p.b_strides[axis];
    index = outer;
  }
  offsets.a += index * p.a_strides[0];
  offsets.b += index * p.b_strides[0];
  return offsets;
}

INGOT_FUNCTION int64_t place_of_run(RunParameters p, int64_t index) {
  const int64_t run = index / p.length;
  return p.offset + run * p.stride + index - run * p.length;
}
