#include "server/formats/onnx_wire.h"

#include <string.h>

static bool damage(tw_wire *wire)
{
    *wire->is_damaged = true;
    wire->next = wire->end;
    return false;
}

bool tw_wire_number(tw_wire *wire, int type, uint64_t *out_value)
{
    *out_value = 0;
    if (wire->next == wire->end)
        return false;
    bool is_varint = type == WIRE_VARINT;
    unsigned bits = type == WIRE_FIXED32 ? 32 : 64;
    for (unsigned shift = 0; shift < bits; shift += is_varint ? 7 : 8) {
        if (wire->next == wire->end)
            return damage(wire);
        uint8_t byte = *wire->next++;
        *out_value |= (uint64_t)(is_varint ? byte & 0x7f : byte) << shift;
        if (is_varint && byte < 0x80)
            return true;
    }
    return !is_varint || damage(wire);
}

bool tw_wire_next(tw_wire *wire, tw_wire_field *out_field)
{
    uint64_t tag;
    if (!tw_wire_number(wire, WIRE_VARINT, &tag))
        return false;
    int type = (int)(tag & 7);
    *out_field = (tw_wire_field){tag >> 3, type, 0, *wire};
    if (type != WIRE_VARINT && type != WIRE_FIXED64 && type != WIRE_BYTES && type != WIRE_FIXED32)
        return damage(wire);
    if (!tw_wire_number(wire, type == WIRE_BYTES ? WIRE_VARINT : type, &out_field->value))
        return damage(wire);
    if (type == WIRE_BYTES) {
        if (out_field->value > (uint64_t)(wire->end - wire->next))
            return damage(wire);
        out_field->bytes.next = wire->next;
        wire->next += out_field->value;
    }
    out_field->bytes.end = wire->next;
    return true;
}

tw_wire_field tw_wire_find(tw_wire wire, uint64_t number)
{
    tw_wire_field found = {.bytes = {wire.end, wire.end, wire.is_damaged}};
    for (tw_wire_field field; tw_wire_next(&wire, &field);) {
        if (field.number == number)
            found = field;
    }
    return found;
}

size_t tw_wire_count(tw_wire wire, uint64_t number, int type)
{
    size_t count = 0;
    for (tw_wire_field field; tw_wire_next(&wire, &field);) {
        count += field.number == number && type == WIRE_BYTES;
        for (uint64_t value;
             field.number == number && type != WIRE_BYTES && tw_wire_number(&field.bytes, type, &value);)
            count++;
    }
    return count;
}

double tw_wire_float(uint64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}
