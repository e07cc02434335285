/* make_picture jpeg|progressive|cmyk|png|webp FILE...: small images, each unlike those of other
 * names. */
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <string.h>
#include <webp/encode.h>
#include <xxhash.h>

#include <jpeglib.h>

#include "base/util.h"

enum { WIDTH = 96, HEIGHT = 72 };

static void paint(uint8_t *pixels, int channels, const char *name)
{
    uint64_t seed = XXH3_64bits(name, strlen(name));
    for (int channel = 0; channel < channels; channel++, seed >>= 16) {
        double across = (double)(seed & 255) / 1500, down = (double)(seed >> 8 & 255) / 1500;
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                pixels[(y * WIDTH + x) * channels + channel] =
                    (uint8_t)(128 + 120 * sin(x * across + y * down));
    }
}

static void write_jpeg(FILE *file, uint8_t *pixels, int channels, bool is_progressive)
{
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = WIDTH;
    jpeg.image_height = HEIGHT;
    jpeg.input_components = channels;
    jpeg.in_color_space = channels == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    if (is_progressive)
        jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (JSAMPROW row = pixels; jpeg.next_scanline < HEIGHT; row += WIDTH * channels)
        jpeg_write_scanlines(&jpeg, &row, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
}

static bool write_picture(FILE *file, const char *format, const char *name)
{
    uint8_t pixels[WIDTH * HEIGHT * 4];
    int channels = strcmp(format, "cmyk") == 0 ? 4 : 3;
    paint(pixels, channels, name);
    if (strcmp(format, "png") == 0) {
        png_image image = {.version = PNG_IMAGE_VERSION,
                           .width = WIDTH,
                           .height = HEIGHT,
                           .format = PNG_FORMAT_RGB};
        return png_image_write_to_stdio(&image, file, 0, pixels, 0, NULL);
    }
    if (strcmp(format, "webp") == 0) {
        uint8_t *bytes = NULL;
        size_t size = WebPEncodeRGB(pixels, WIDTH, HEIGHT, WIDTH * 3, 80, &bytes);
        bool written = size && fwrite(bytes, size, 1, file) == 1;
        WebPFree(bytes);
        return written;
    }
    write_jpeg(file, pixels, channels, strcmp(format, "progressive") == 0);
    return true;
}

int main(int count, char **words)
{
    for (int i = 2; i < count; i++) {
        FILE *file = fopen(words[i], "wb");
        bool written = file && write_picture(file, words[1], words[i]);
        if (!file || fclose(file) != 0 || !written) {
            perror(words[i]);
            return 1;
        }
    }
    return count < 3;
}
