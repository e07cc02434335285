/* conv_time STAGE JPEG...: milliseconds an image for one stage of shape-3-224-224-3-32-2-0. */
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include "base/file.h"
#include "conv/layer.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

static const double SECONDS = 0.4;

struct picture {
    struct buffer jpeg;
    struct image image;
    struct crop crop;
};

struct bench {
    struct layer layer;
    void *output;
};

static void decode_bare(struct bench *bench, struct picture *picture)
{
    (void)bench;
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, (const uint8_t *)picture->jpeg.data, picture->jpeg.size);
    jpeg_read_header(&jpeg, TRUE);
    jpeg.out_color_space = JCS_RGB;
    jpeg_start_decompress(&jpeg);
    uint8_t *pixels = xmalloc((size_t)jpeg.output_height * jpeg.output_width * 3);
    JSAMPROW *rows = xcalloc(jpeg.output_height, sizeof *rows);
    for (size_t y = 0; y < jpeg.output_height; y++)
        rows[y] = pixels + y * jpeg.output_width * 3;
    while (jpeg.output_scanline < jpeg.output_height)
        jpeg_read_scanlines(&jpeg, rows + jpeg.output_scanline,
                            jpeg.output_height - jpeg.output_scanline);
    jpeg_finish_decompress(&jpeg);
    jpeg_destroy_decompress(&jpeg);
    free(rows);
    free(pixels);
}

static void resize(struct bench *bench, struct picture *picture)
{
    struct crop crop = layer_crop(&bench->layer, &picture->image);
    crop_free(&crop);
}

static void convolve(struct bench *bench, struct picture *picture)
{
    layer_compute(&bench->layer, TENSOR_OUTPUT, &picture->crop, bench->output);
}

/* Only writes as many bytes as the convolution does, to the same place. */
static void stores(struct bench *bench, struct picture *picture)
{
    memset(bench->output, picture->crop.pixels[0], layer_file_size(&bench->layer, TENSOR_OUTPUT));
}

static void whole(struct bench *bench, struct picture *picture)
{
    struct request request;
    request_init(&request, true);
    struct image image;
    if (layers_decode(&bench->layer, 1, picture->jpeg.data, picture->jpeg.size, &image, &request))
        abort();
    struct crop crop = layer_crop(&bench->layer, &image);
    layer_compute(&bench->layer, TENSOR_OUTPUT, &crop, bench->output);
    crop_free(&crop);
    image_free(&image);
}

/* As many multiply-adds as the convolution has, on registers alone and in independent chains. */
enum { CHAINS = 12, MULTIPLY_ADDS = 111 * 111 * 32 * 27 };

#ifdef __x86_64__
static volatile float seed = 0.5f, sink;

static __attribute__((target("avx2,fma"))) void peak_avx2(void)
{
    __m256 factor = _mm256_set1_ps(seed), sums[CHAINS];
#pragma GCC unroll 16
    for (int i = 0; i < CHAINS; i++)
        sums[i] = _mm256_set1_ps(seed);
    for (size_t turn = 0; turn < MULTIPLY_ADDS / CHAINS / 8; turn++) {
#pragma GCC unroll 16
        for (int i = 0; i < CHAINS; i++)
            sums[i] = _mm256_fmadd_ps(factor, factor, sums[i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < CHAINS; i++)
        sink = sums[i][0];
}

static __attribute__((target("avx512f"))) void peak_avx512(void)
{
    __m512 factor = _mm512_set1_ps(seed), sums[CHAINS];
#pragma GCC unroll 16
    for (int i = 0; i < CHAINS; i++)
        sums[i] = _mm512_set1_ps(seed);
    for (size_t turn = 0; turn < MULTIPLY_ADDS / CHAINS / 16; turn++) {
#pragma GCC unroll 16
        for (int i = 0; i < CHAINS; i++)
            sums[i] = _mm512_fmadd_ps(factor, factor, sums[i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < CHAINS; i++)
        sink = sums[i][0];
}
#endif

static void peak(struct bench *bench, struct picture *picture)
{
    (void)picture;
#ifdef __x86_64__
    if (bench->layer.kernels == &kernels_avx512)
        return peak_avx512();
    if (bench->layer.kernels == &kernels_avx2)
        return peak_avx2();
#endif
    fprintf(stderr, "no measure of the peak for the %s kernels\n", bench->layer.kernels->name);
    exit(3);
}

static const struct stage {
    const char *name;
    void (*run)(struct bench *, struct picture *);
} STAGES[] = {{"decode", decode_bare}, {"resize", resize}, {"convolve", convolve},
              {"stores", stores},      {"whole", whole},   {"peak", peak}};

static double milliseconds(const struct stage *stage, struct bench *bench, struct picture *pictures,
                           size_t count)
{
    stage->run(bench, pictures);
    size_t done = 0;
    double start = clock_seconds(), elapsed;
    do {
        for (size_t i = 0; i < count; i++, done++)
            stage->run(bench, &pictures[i]);
    } while ((elapsed = clock_seconds() - start) < SECONDS);
    return 1000 * elapsed / (double)done;
}

int main(int count, char **words)
{
    const struct stage *stage = NULL;
    for (size_t i = 0; count > 2 && i < COUNT_OF(STAGES); i++)
        stage = strcmp(words[1], STAGES[i].name) == 0 ? &STAGES[i] : stage;
    struct request request;
    request_init(&request, true);
    const struct kernels *kernels;
    if (!stage || kernels_choose(&kernels, &request.error)) {
        fprintf(stderr, "%s\n", stage ? request.error.text : "usage: conv_time STAGE JPEG...");
        return 2;
    }
    static struct bench bench;
    struct weights weights = weights_built_in(32, 3);
    layer_init(&bench.layer, &(struct conv_shape){224, 224, 3, 32, 2, 0}, &recipe_defaults,
               &weights, kernels);
    bench.output = xmalloc(layer_file_size(&bench.layer, TENSOR_OUTPUT));

    static struct picture *pictures;
    pictures = xcalloc(count - 2, sizeof *pictures);
    for (int i = 2; i < count; i++) {
        struct picture *picture = &pictures[i - 2];
        if (file_read_all(words[i], LIMIT_IMAGE_BYTES, &picture->jpeg, &request.error) ||
            image_decode(picture->jpeg.data, picture->jpeg.size, &picture->image, &request)) {
            fprintf(stderr, "%s\n", request.error.text);
            return 1;
        }
        picture->crop = layer_crop(&bench.layer, &picture->image);
    }
    printf("%s %.6f\n", kernels->name, milliseconds(stage, &bench, pictures, count - 2));
    return 0;
}
