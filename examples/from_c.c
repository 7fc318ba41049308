// The main job in C99. docs/c.md quotes this file.
#include <gridlerp/gridlerp.h>
#include <stdio.h>

int main(void) {
  uint16_t raw[2][3] = {{10, 20, 30}, {40, 50, 60}};
  double map[2] = {0.5, 1.75};
  float even[2][2];
  const gridlerp_array lines = {.data = raw, .dtype = "uint16", .rank = 2, .shape = {2, 3}};
  const gridlerp_array positions = {.data = map, .dtype = "float64", .rank = 1, .shape = {2}};
  const gridlerp_array out = {.data = even, .dtype = "float32", .rank = 2, .shape = {2, 2}};
  const gridlerp_argument arguments[] = {{"positions", .array = &positions},
                                         {"boundary", .text = "mirror"}};

  gridlerp_plan* plan = NULL;
  gridlerp_status status = gridlerp_create("resample", &lines, arguments, 2, NULL, &plan);
  if (status == GRIDLERP_OK) status = gridlerp_apply(plan, &lines, &out, NULL);  // 15 27.5, 45 57.5
  if (status != GRIDLERP_OK) fprintf(stderr, "%s\n", gridlerp_last_error());
  gridlerp_destroy(plan);

  const int is_right = status == GRIDLERP_OK && even[0][0] == 15 && even[0][1] == 27.5 &&
                       even[1][0] == 45 && even[1][1] == 57.5;
  printf("gridlerp %s: the result is %s\n", gridlerp_version(), is_right ? "right" : "wrong");
  return is_right ? 0 : 1;
}
