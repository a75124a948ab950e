// Reductions by a team: `team` neighbouring work items, each of which has combined its share of the elements. Every
// item of the group must reach the barriers, so those without work go through the motions.

INLINE Vector combine(int opcode, Vector a, Vector b) {
  if (opcode == kAdd) return a + b;
  if (opcode == kMultiply) return a * b;
  return opcode == kMaximum ? NAN_MAX(a, b) : NAN_MIN(a, b);
}

// Leaves the combination of all lanes in each.
INLINE Vector across_lanes(int opcode, Vector v) {
#if LANES == 8
  v = combine(opcode, v, v.s45670123);
  v = combine(opcode, v, v.s23016745);
  return combine(opcode, v, v.s10325476);
#else
  v = combine(opcode, v, v.s2301);
  return combine(opcode, v, v.s1032);
#endif
}

// Gives each member the team's result. `shared` has room for the group.
INLINE Vector across_team(int opcode, Vector mine, int team, local Vector* shared) {
  const int me = get_local_id(0);
  const int member = me & (team - 1);
  shared[me] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (member == 0) {
    for (int i = 1; i < team; ++i) mine = combine(opcode, mine, shared[me + i]);
    shared[me] = mine;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[me - member];
}

// A vector of a line, with `rest` in the lanes past its end.
INLINE Vector load_or(Tensor t, int at, int count, float rest) {
  return count >= LANES ? load_whole(t, at) : load_lanes(t, at, 1, count, rest);
}
