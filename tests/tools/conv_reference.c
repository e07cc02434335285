/*
 * conv_reference IMAGE: writes its decoded pixels to stdout.
 * conv_reference IMAGE SHAPE_DIRECTORY PATH: checks PATH and input/PATH there against the naive
 * reference, using nothing but recipe.json and the weights that are served beside them.
 */
#include <stdio.h>
#include <string.h>

#include "../unit/conv_naive.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "conv/npy.h"

static struct request request;

static void must(int result)
{
    if (result) {
        fprintf(stderr, "conv_reference: %s\n", request.error.text);
        exit(1);
    }
}

static float *load_tensor(const char *directory, const char *name, struct npy_form *form)
{
    char *path = path_join(directory, name);
    struct buffer file = {0};
    float *values;
    must(file_read_all(path, UINT32_MAX, &file, &request.error));
    must(npy_parse(file.data, file.size, form, &values, &request.error));
    if (file.size != npy_file_size(form))
        must(FAIL(&request.error, EINVAL, "%s has bytes after its tensor", path));
    buffer_free(&file);
    free(path);
    return values;
}

static double number_of(const cJSON *node)
{
    return strtod(json_scalar_text(node), NULL);
}

static unsigned choice_of(const cJSON *root, const char *key, const char *const *names)
{
    unsigned position = 0;
    while (strcmp(names[position], json_get(root, key)->valuestring) != 0)
        position++;
    return position;
}

static struct naive_layer load_recipe(const char *directory)
{
    char *path = path_join(directory, "recipe.json");
    struct json_document document;
    must(json_load(&document, path, &request.error));
    const cJSON *root = document.root;
    struct naive_layer layer = {
        .recipe = {
            .crop_fraction = number_of(json_get(root, "crop_fraction")),
            .interpolation = choice_of(root, "interpolation", interpolation_names),
            .padding = choice_of(root, "padding", padding_names),
            .activation = choice_of(root, "activation", activation_names),
            .dtype = choice_of(root, "dtype", dtype_names),
            .layout = choice_of(root, "layout", layout_names),
        }};
    for (int c = 0; c < INPUT_CHANNELS; c++) {
        layer.recipe.mean[c] = number_of(cJSON_GetArrayItem(json_get(root, "mean"), c));
        layer.recipe.std[c] = number_of(cJSON_GetArrayItem(json_get(root, "std"), c));
    }
    uint32_t sides[6];
    char *at = json_get(root, "shape")->valuestring + strlen("shape-3");
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        sides[i] = strtoul(at + 1, &at, 10);
    layer.shape = (struct conv_shape){sides[0], sides[1], sides[2], sides[3], sides[4], sides[5]};
    json_free(&document);
    free(path);
    return layer;
}

static bool has_form(const struct npy_form *form, const struct recipe *recipe, long channels,
                     long height, long width)
{
    size_t rows = recipe->layout == LAYOUT_CHW;
    return form->dtype == recipe->dtype && form->rank == 3 &&
           form->sides[rows ? 0 : 2] == channels && form->sides[rows] == height &&
           form->sides[rows + 1] == width;
}

static void compare(const struct image *image, const char *directory, const char *path)
{
    struct naive_layer layer = load_recipe(directory);
    const struct conv_shape *shape = &layer.shape;
    struct npy_form form, input_form;
    char *inputs = path_join(directory, "input");
    float *weight = load_tensor(directory, "weight.npy", &form);
    float *bias = load_tensor(directory, "bias.npy", &form);
    float *input = load_tensor(inputs, path, &input_form);
    float *output = load_tensor(directory, path, &form);
    layer.weight = weight;
    layer.bias = bias;
    uint8_t *crop = naive_crop(&layer.recipe, shape, image);
    if (!has_form(&input_form, &layer.recipe, INPUT_CHANNELS, shape->height, shape->width) ||
        !naive_input_agrees(&layer, crop, input))
        must(FAIL(&request.error, EINVAL, "%s/%s is wrong", inputs, path));
    if (!has_form(&form, &layer.recipe, shape->channels, naive_outputs(&layer, shape->height),
                  naive_outputs(&layer, shape->width)) ||
        !naive_output_agrees(&layer, crop, output))
        must(FAIL(&request.error, EINVAL, "%s/%s is wrong", directory, path));
    free(crop);
    free(output);
    free(input);
    free(bias);
    free(weight);
    free(inputs);
}

int main(int count, char **words)
{
    if (count != 2 && count != 4)
        return 2;
    request_init(&request, true);
    struct buffer file = {0};
    struct image image;
    must(file_read_all(words[1], LIMIT_IMAGE_BYTES, &file, &request.error));
    must(image_decode(file.data, file.size, &image, &request));
    if (count == 2)
        fwrite(image.pixels, (size_t)image.width * 3, image.height, stdout);
    else
        compare(&image, words[2], words[3]);
    image_free(&image);
    buffer_free(&file);
    return 0;
}
