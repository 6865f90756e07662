// Each kernel has one thread for each value of its result, so no result depends on the order of the threads.

#define THREAD (blockIdx.x * (size_t)blockDim.x + threadIdx.x)

// `sparse` holds where each row's terms start and where the last row's end, then each term's input row and weight.
extern "C" __global__ void blend(float *out, size_t rows, size_t cols, const float *in, const unsigned *sparse) {
    size_t row = THREAD / cols, col = THREAD % cols;
    if (row >= rows) return;
    const unsigned *terms = sparse + rows + 1;
    float sum = 0;
#pragma unroll 8
    for (size_t term = sparse[row], end = sparse[row + 1]; term < end; term++) {
        sum += __uint_as_float(terms[2 * term + 1]) * in[terms[2 * term] * cols + col];
    }
    out[THREAD] = sum;
}

// `mask` holds the seed, the threshold and the scale, then the index of each row's first element. The hash is that of
// `dropout.rs`.
extern "C" __global__ void dropout(float *out, size_t rows, size_t cols, const float *in, const unsigned *mask) {
    size_t row = THREAD / cols, col = THREAD % cols;
    if (row >= rows) return;
    unsigned hash = mask[0] + mask[3 + row] + (unsigned)col;
    hash = (hash ^ (hash >> 16)) * 0x85ebca6bu;
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35u;
    out[THREAD] = (hash ^ (hash >> 16)) >= mask[1] ? in[THREAD] * __uint_as_float(mask[2]) : 0;
}
