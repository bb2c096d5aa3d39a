/* The parts of protobuf's wire format and of onnx.proto that the ONNX reader uses. */
#ifndef TW_FORMATS_ONNX_WIRE_H
#define TW_FORMATS_ONNX_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_FUNCTION = 25 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_VALUE_INFO = 13 };
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_FLOATS = 7,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_TYPE = 20,
    ATTRIBUTE_REFERENCE = 21
};
enum {
    ATTRIBUTE_IS_FLOAT = 1,
    ATTRIBUTE_IS_INT = 2,
    ATTRIBUTE_IS_STRING = 3,
    ATTRIBUTE_IS_FLOATS = 6,
    ATTRIBUTE_IS_INTS = 7
};
enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11
};
enum {
    VALUE_NAME = 1,
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TYPE_ELEMENT = 1,
    TYPE_SHAPE = 2,
    SHAPE_DIM = 1,
    DIM_VALUE = 1,
    DIM_SYMBOL = 2
};

/* Bytes being read. Damage is sticky, and is noted in the flag that all the spans of one file share. */
typedef struct {
    const uint8_t *next, *end;
    bool *is_damaged;
} tw_wire;

typedef struct {
    uint64_t number;
    int type;
    uint64_t value; /* Of a number. */
    tw_wire bytes;  /* The payload as it is encoded, whatever the type. */
} tw_wire_field;

/* One number encoded as `type`; false at the end. Reads packed and unpacked lists alike from a field's `bytes`. */
bool tw_wire_number(tw_wire *wire, int type, uint64_t *out_value);
bool tw_wire_next(tw_wire *wire, tw_wire_field *out_field);
/* The last field with this number. An absent one has the number 0, the value 0 and no bytes. */
tw_wire_field tw_wire_find(tw_wire wire, uint64_t number);
/* How many numbers encoded as `type` the fields with this number hold; for WIRE_BYTES, how many fields there are. */
size_t tw_wire_count(tw_wire wire, uint64_t number, int type);
double tw_wire_float(uint64_t bits);

#endif
