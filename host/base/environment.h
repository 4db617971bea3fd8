// The settings that hold for the whole process.
#pragma once

// AVX2 includes BMI1, BMI2, POPCNT, LZCNT and PCLMUL. AVX-512 adds F, BW, DQ and VL.
typedef enum Isa { ISA_SCALAR, ISA_AVX2, ISA_AVX512 } Isa;

typedef struct Environment {
    Isa isa;
    const char *scratch_folder; // for temporary files
    struct Network *network;    // NULL unless URLs may be opened
} Environment;

// Each program defines this, and settles it before it starts a thread.
const Environment *environment(void);
