/* A program's review as JSON, and as a compiler would print it. */
#ifndef TW_FORMATS_PROGRAM_REVIEW_H
#define TW_FORMATS_PROGRAM_REVIEW_H

#include "server/formats/json_write.h"
#include "tiling/program/review.h"

/* Fields of the open object. */
void tw_put_program_review(tw_bytes *out, const tw_program *program, const tw_program_review *review);
void tw_program_review_print(tw_bytes *out, const tw_program *program, const tw_program_review *review);

#endif
