/*
 * Reads ONNX models. A sieve takes the file in chunks and keeps only what planning needs, so weights are never held.
 * Field numbers are those of onnx.proto (ONNX project, Apache-2.0).
 */
#ifndef TW_FORMATS_ONNX_H
#define TW_FORMATS_ONNX_H

#include "tiling/core/arithmetic.h"
#include "tiling/graph/graph.h"

#define TW_ONNX_MAX_FILE_BYTES TW_GIB(16)
#define TW_ONNX_MAX_KEPT_BYTES TW_MIB(64) /* Of a model without its weights. */
#define TW_ONNX_MAX_SUBGRAPH_DEPTH 16
#define TW_ONNX_MAX_CALL_DEPTH 64
#define TW_ONNX_FIRST_BYTE 0x08 /* The tag of a model's IR version. */

typedef struct tw_onnx_sieve tw_onnx_sieve;

/* NULL when memory runs out. */
tw_onnx_sieve *tw_onnx_open(void);
void tw_onnx_close(tw_onnx_sieve *sieve);
/* Fails with TW_MALFORMED or TW_TOO_LARGE, after which the sieve is good only for closing. */
tw_status tw_onnx_feed(tw_onnx_sieve *sieve, const void *data, size_t size, tw_error *err);
/* For a caller that can seek: passes up to `limit` bytes that would be dropped unread, and gives their number. */
uint64_t tw_onnx_skip(tw_onnx_sieve *sieve, uint64_t limit);
/* Ends the input, and gives the model without its weights. The bytes belong to the sieve. */
tw_status tw_onnx_sieved(tw_onnx_sieve *sieve, const void **out_data, size_t *out_size, tw_error *err);
/* Ends the input. The graph lives in `arena` and borrows nothing. */
tw_status tw_onnx_finish(tw_onnx_sieve *sieve, tw_arena *arena, const tw_graph **out_graph, tw_error *err);

/* One serialised TensorProto, with its elements if it has them all, in a type that we can decode. */
tw_status tw_onnx_tensor_read(tw_arena *arena, const void *data, size_t size, tw_declared *out_tensor, tw_error *err);

#endif
