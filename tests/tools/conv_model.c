/* conv_model safetensors|timm|tflite CHANNELS: writes a small model to stdout. */
#include <stdio.h>

#include "../unit/conv_models.h"

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    struct buffer model = {0};
    uint32_t channels = strtoul(words[2], NULL, 10);
    if (strcmp(words[1], "tflite") == 0)
        model_tflite(&model, MODEL_UINT8, channels);
    else if (strcmp(words[1], "timm") == 0)
        model_safetensors(&model, "conv_stem.", "bn1.", 1e-5, "F64", channels);
    else
        model_safetensors(&model, "", NULL, 0, "F32", channels);
    bool written = fwrite(model.data, model.size, 1, stdout) == 1;
    buffer_free(&model);
    return !written;
}
