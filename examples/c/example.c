// Lowers a model for OpenVINO, and splits RGBA pixels.
#include <cleave.h>
#include <stdio.h>

static int fail(CleaveError error) {
  fprintf(stderr, "%s [%s]\n  %s\n  %s\n", error->what, error->code, error->why, error->how);
  cleave_error_free(error);
  return 2;
}

static int lower(const char* input, const char* output) {
  const CleaveOptions options = {.target = "openvino"};
  const CleaveReport* report;
  CleaveError error = cleave_lower(input, output, NULL, &options, &report);
  if (error) return fail(error);
  fputs(report->text, stdout);
  const bool fits = report->remaining_count == 0;
  cleave_report_free(report);
  return fits ? 0 : 1;
}

static int split(void) {
  const uint8_t pixels[] = {10, 11, 12, 13, 20, 21, 22, 23};
  const int64_t shape[] = {2, 4};
  const int64_t sizes[] = {3, 1};
  const CleaveTensorType rgba = {.type = 2 /* uint8 */, .rank = 2, .shape = shape};
  const CleavePlan* plan;
  CleaveError error = cleave_plan_split(&rgba, -1, sizes, 2, &plan);
  if (error) return fail(error);

  uint8_t colour[6], alpha[2];
  void* outputs[] = {colour, alpha};
  error = cleave_plan_run(plan, pixels, outputs, 2, /*threads=*/0);
  cleave_plan_free(plan);
  if (error) return fail(error);
  printf("alpha: %d %d\n", alpha[0], alpha[1]);
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: c_example IN OUT\n", stderr);
    return 2;
  }
  const int status = lower(argv[1], argv[2]);
  return status != 0 ? status : split();
}
