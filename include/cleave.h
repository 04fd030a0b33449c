// Cleave for C, and for languages that call C. docs/c.md is the manual.
//
// A function that can fail returns null on success, and otherwise an error that the caller frees.
// No function throws, prints, or keeps a pointer that it was given. Text and paths are UTF-8.
#ifndef CLEAVE_H
#define CLEAVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(cleave_c_EXPORTS)
#define CLEAVE_API __declspec(dllexport)
#elif defined(_WIN32)
#define CLEAVE_API
#else
#define CLEAVE_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/// A refusal or a remark. No member is null.
typedef struct CleaveDiagnostic {
  const char* code;  ///< Stable, for programs: "split.sum-mismatch".
  const char* what;
  const char* why;
  const char* how;
  const char* file;  ///< May be empty, as may `node`.
  const char* node;
} CleaveDiagnostic;

typedef const CleaveDiagnostic* CleaveError;

/// Like every function that frees, it ignores null.
CLEAVE_API void cleave_error_free(CleaveError error);

// The rewriter.

/// The length of a list, or the extent of a symbolic dimension.
typedef struct CleaveNumber {
  const char* name;
  int64_t number;
} CleaveNumber;

typedef struct CleaveShape {
  const char* name;
  const int64_t* extents;
  size_t rank;
} CleaveShape;

/// Numbers in row-major order, of any type that the input's own type can hold.
typedef struct CleaveValue {
  const char* name;
  int32_t type;  ///< As ONNX's TensorProto.DataType.
  const void* elements;
  size_t count;
} CleaveValue;

enum { CLEAVE_KEEPDIMS_BY_PRODUCER, CLEAVE_KEEPDIMS_SPEC, CLEAVE_KEEPDIMS_ONNXRUNTIME };

/// The options of `cleave lower`. Zeros are the defaults, and so is a null pointer to the whole.
typedef struct CleaveOptions {
  const char* target;
  bool flatten_io;
  bool rest;  ///< Moves what the target cannot run into a second model.
  int32_t keepdims;
  const int64_t* max_unroll;
  const CleaveNumber* lengths;
  size_t length_count;
  const CleaveNumber* dims;
  size_t dim_count;
  const CleaveShape* shapes;
  size_t shape_count;
  const CleaveValue* values;
  size_t value_count;
} CleaveOptions;

/// What lowering did. It owns all that it points to.
typedef struct CleaveReport {
  const char* json;  ///< As `--json` prints it.
  const char* text;
  /// Sequences that stay, and what the target cannot run. With none, the job is done.
  const CleaveDiagnostic* remaining;
  size_t remaining_count;
  const CleaveDiagnostic* notes;
  size_t note_count;
  /// The serialized models, from `cleave_lower_bytes` alone.
  const void* model;
  size_t model_size;
  const void* rest;
  size_t rest_size;
} CleaveReport;

/// Replaces `output` atomically; it may be `input`. `rest_output` implies the option `rest`, and is
/// null without it. After an error `*report` is null, and nothing is written.
CLEAVE_API CleaveError cleave_lower(const char* input, const char* output, const char* rest_output,
                                    const CleaveOptions* options, const CleaveReport** report);
/// The same without writing.
CLEAVE_API CleaveError cleave_check(const char* input, const CleaveOptions* options,
                                    const CleaveReport** report);
/// The same in memory. External weights keep the locations that they have in the input.
CLEAVE_API CleaveError cleave_lower_bytes(const void* model, size_t size,
                                          const CleaveOptions* options,
                                          const CleaveReport** report);
CLEAVE_API void cleave_report_free(const CleaveReport* report);

// The CPU kernel.

/// What a plan is made for.
typedef struct CleaveTensorType {
  int32_t type;  ///< As ONNX's TensorProto.DataType: any whose elements are whole bytes.
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;  ///< In bytes, of any sign. Null means dense and row-major.
} CleaveTensorType;

/// Immutable, so any number of threads may use it at once. Every piece has the input's rank.
typedef struct CleavePlan CleavePlan;

/// Split: `count` pieces of the given sizes. With null `sizes` they are equal, but for the last.
/// After an error `*plan` is null.
CLEAVE_API CleaveError cleave_plan_split(const CleaveTensorType* input, int64_t axis,
                                         const int64_t* sizes, size_t count,
                                         const CleavePlan** plan);
/// SplitToSequence: as many pieces of size `chunk` as it takes.
CLEAVE_API CleaveError cleave_plan_chunks(const CleaveTensorType* input, int64_t axis,
                                          int64_t chunk, const CleavePlan** plan);
CLEAVE_API void cleave_plan_free(const CleavePlan* plan);

CLEAVE_API size_t cleave_plan_count(const CleavePlan* plan);
/// Writes one extent for each axis of the piece, and the bytes that it takes when dense.
CLEAVE_API CleaveError cleave_plan_piece(const CleavePlan* plan, size_t index, int64_t* shape,
                                         size_t* bytes);
/// Copies each piece, dense, to an output with room for it. `input` points at the element whose
/// indices are all zero. 0 threads means up to eight. An error means that nothing is written.
CLEAVE_API CleaveError cleave_plan_run(const CleavePlan* plan, const void* input,
                                       void* const* outputs, size_t count, size_t threads);
/// Copies nothing, and writes where each piece starts. A piece has the input's strides.
/// The pieces of an empty tensor all start at `input`, which may then be null.
CLEAVE_API CleaveError cleave_plan_views(const CleavePlan* plan, const void* input,
                                         const void** starts, size_t count);

#ifdef __cplusplus
}
#endif

#endif
