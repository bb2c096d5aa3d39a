/* The operator behind one launch in a profile, where its type and shapes leave no doubt. */
#ifndef TW_IMPORT_LAUNCH_H
#define TW_IMPORT_LAUNCH_H

#include "server/formats/json_write.h"

/* One side's cells as msprof writes them: tensors separated by ";". Each may be NULL. */
typedef struct {
    const char *shapes, *dtypes, *formats;
} tw_launch_tensors;

/*
 * Writes the operator as the API takes it. Writes nothing and returns false for a type that has no ONNX counterpart,
 * a blocked layout, or shapes that fit several readings, as square matmul operands do: a profile has no attributes.
 */
bool tw_launch_operator(const char *type, const tw_launch_tensors *inputs, const tw_launch_tensors *outputs,
                        tw_bytes *out);

#endif
