#include "conv_setup.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/path.h"
#include "conv/presets.h"
#include "conv/weights_source.h"
#include "tree/conv.h"

static const struct option_spec SPECS[] = {
    {.name = "preset",
     .value = "MODEL",
     .help = "mobilenet-v1 or timm-resnet: its shape, preprocessing, padding and activation"},
    {.name = "shape",
     .value = "NAME|all",
     .help = "only this shape, as in shape-3-224-224-3-32-2-0; repeat it for more",
     .repeats = true},
    {.name = "shapes", .value = "FILE", .help = "a list of shapes (default: MobileNet v1's 16)"},
    {.name = "weights",
     .value = "PATH",
     .help = "a file, directory or URL (default: built-in filters, not pretrained)"},
    {.name = "activations",
     .value = "DIR",
     .help = "precomputed files (default: ~/.local/share/shardfs/activations)"},
    {.name = "padding", .value = "RULE", .help = "shape (default), or same as in TensorFlow"},
    {.name = "dtype", .value = "TYPE", .help = "float32 (default) or float16"},
    {.name = "layout", .value = "ORDER", .help = "chw (default) or hwc"},
    {.name = "crop-fraction",
     .value = "X",
     .help = "the crop's share of the resized short side (default 0.875)"},
    {.name = "interpolation", .value = "FILTER", .help = "bilinear (default) or bicubic"},
    {.name = "mean", .value = "R,G,B", .help = "subtracted (default 0.5)", .is_list = true},
    {.name = "std", .value = "R,G,B", .help = "divided by (default 0.5)", .is_list = true},
    {.name = "activation", .value = "NAME", .help = "relu6 (default), relu, hardswish or none"},
    {.name = "bn-eps",
     .value = "X",
     .help = "batch norm's epsilon (default: by the weights' tensors)"},
    {0},
};

const struct option_group conv_options = {"First-layer activations", SPECS};

int conv_setup_choice(const struct options *options, const char *option, const char *const *names,
                      unsigned *chosen, struct error *error)
{
    const char *text = options_get(options, option);
    if (!text)
        return 0;
    SCOPED(buffer_free) struct buffer all = {0};
    for (*chosen = 0; names[*chosen] && strcasecmp(names[*chosen], text) != 0; ++*chosen)
        buffer_printf(&all, "%s%s", *chosen ? ", " : "", names[*chosen]);
    if (names[*chosen])
        return 0;
    return FAIL(error, EUSAGE, "--%s is \"%s\"; it must be one of %s", option, text, all.data);
}

struct numbers {
    const char *option;
    double least, most;
    size_t count; /* one number may stand for all */
    double *values;
};

static int read_numbers(const struct options *options, const struct numbers *numbers,
                        struct error *error)
{
    const char *text = options_get(options, numbers->option);
    if (!text)
        return 0;
    size_t count = 0;
    for (const char *at = text; count < numbers->count;) {
        char *end;
        double value = strtod(at, &end);
        if (end == at || !(value >= numbers->least && value <= numbers->most))
            break;
        numbers->values[count++] = value;
        at = end + strspn(end, " ");
        if (!*at && (count == 1 || count == numbers->count)) {
            while (count < numbers->count)
                numbers->values[count++] = value;
            return 0;
        }
        if (*at++ != ',')
            break;
    }
    return FAIL(error, EUSAGE, "--%s is \"%s\"; it must be %s from %g to %g", numbers->option, text,
                numbers->count == 1 ? "a number" : "one number or three, with commas,",
                numbers->least, numbers->most);
}

/* The options change what `recipe` holds. */
static int read_recipe(const struct options *options, struct recipe *recipe, double *epsilon,
                       struct error *error)
{
    *epsilon = EPSILON_OF_FORM;
    const struct {
        const char *option;
        const char *const *names;
        unsigned *value;
    } choices[] = {
        {"interpolation", interpolation_names, &recipe->interpolation},
        {"padding", padding_names, &recipe->padding},
        {"activation", activation_names, &recipe->activation},
        {"dtype", dtype_names, &recipe->dtype},
        {"layout", layout_names, &recipe->layout},
    };
    const struct numbers numbers[] = {
        {"crop-fraction", 0.1, 1, 1, &recipe->crop_fraction},
        {"mean", -1000, 1000, INPUT_CHANNELS, recipe->mean},
        {"std", 1e-4, 1000, INPUT_CHANNELS, recipe->std},
        {"bn-eps", 0, 1, 1, epsilon},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        TRY(conv_setup_choice(options, choices[i].option, choices[i].names, choices[i].value,
                              error));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(read_numbers(options, &numbers[i], error));
    if (fmax(recipe->mean[0], fmax(recipe->mean[1], recipe->mean[2])) > 1)
        log_warning("--mean is over 1, but it applies to pixel/255: 123.675 is written 0.485");
    return 0;
}

static int choose_shapes(const struct options *options, const struct preset *preset,
                         struct shape_list *shapes, struct error *error)
{
    const struct recipe *recipe = &preset->recipe;
    const char *file = options_get(options, "shapes");
    SCOPED(strings_free) struct strings names = {0};
    options_get_all(options, "shape", &names);
    bool wants_all = strings_has(&names, "all");
    if (wants_all && names.count > 1)
        log_warning("with --shape all, any other --shape is ignored; --shapes takes a whole list");
    if (wants_all)
        strings_free(&names);
    if (names.count && file)
        log_warning("--shapes %s is ignored, as --shape names the shapes", file);
    if (!names.count && !file && preset->shape)
        strings_add(&names, xstrdup(preset->shape));
    if (names.count)
        return shapes_of_names(&names, recipe, shapes, error);
    if (file)
        return shapes_load(file, recipe, shapes, error);
    *shapes = shapes_default();
    return 0;
}

static int make_layers(const struct weights_source *source, const struct shape_list *shapes,
                       const struct recipe *recipe, struct layer_list *layers,
                       struct request *request)
{
    const struct kernels *kernels;
    TRY(kernels_choose(&kernels, &request->error));
    SCOPED_FREE struct weights *each = xcalloc(shapes->count, sizeof *each);
    int result = weights_for_shapes(source, shapes, each, request);
    layers->items = xcalloc(shapes->count, sizeof *layers->items);
    for (size_t i = 0; i < shapes->count; i++) {
        if (result == 0 && each[i].weight)
            layer_init(&layers->items[layers->count++], &shapes->items[i], recipe, &each[i],
                       kernels);
        weights_free(&each[i]);
    }
    if (result)
        layers_free(layers);
    return result;
}

static bool pads_as_tensorflow(const struct layer *layer, uint32_t inputs)
{
    struct conv_axis ours = recipe_axis(&layer->recipe, &layer->shape, inputs);
    struct conv_axis same =
        recipe_axis(&(struct recipe){.padding = PADDING_SAME}, &layer->shape, inputs);
    return ours.before == same.before && ours.outputs == same.outputs;
}

/* Each once, though a directory has a file for each shape. */
static void warn_of_weights(const struct options *options, const struct layer_list *layers)
{
    bool knows_padding = options_get(options, "padding"), knows_epsilon = false;
    for (size_t i = 0; i < layers->count; i++) {
        const struct layer *layer = &layers->items[i];
        const struct weights *weights = &layer->weights;
        if (!knows_padding && weights->is_from_tensorflow &&
            !(pads_as_tensorflow(layer, layer->shape.height) &&
              pads_as_tensorflow(layer, layer->shape.width))) {
            log_warning("%s is from TensorFlow, which pads otherwise than %s: to continue the "
                        "model from conv/, add --padding same (or --padding shape to keep this)",
                        weights->origin, layer->name.text);
            knows_padding = true;
        }
        if (!knows_epsilon && weights->epsilon_doubt) {
            log_warning("%s does not settle batch norm's epsilon, so %g is assumed; --bn-eps sets "
                        "it (%s)",
                        weights->origin, weights->epsilon, weights->epsilon_doubt);
            knows_epsilon = true;
        }
    }
}

int conv_setup_layers(const struct workspace *workspace, const struct options *options,
                      struct layer_list *layers, struct request *request)
{
    *layers = (struct layer_list){0};
    unsigned name = PRESET_NONE;
    TRY(conv_setup_choice(options, "preset", preset_names, &name, &request->error));
    struct preset preset = preset_of(name);
    SCOPED(shapes_free) struct shape_list shapes = {0};
    struct weights_source source = {.location = options_get(options, "weights"),
                                    .stores = workspace->shards->stores};
    TRY(read_recipe(options, &preset.recipe, &source.epsilon, &request->error));
    TRY(choose_shapes(options, &preset, &shapes, &request->error));
    TRY(make_layers(&source, &shapes, &preset.recipe, layers, request));
    warn_of_weights(options, layers);
    return 0;
}

char *conv_setup_store(const struct options *options)
{
    const char *given = options_get(options, "activations");
    return given ? path_absolute(given)
                 : path_in_home("XDG_DATA_HOME", ".local/share", "shardfs/activations");
}

int workspace_add_conv(struct workspace *workspace, const struct options *options,
                       struct request *request)
{
    struct layer_list layers;
    TRY(conv_setup_layers(workspace, options, &layers, request));
    SCOPED_FREE char *store = conv_setup_store(options);
    struct stat status;
    if (options_get(options, "activations") && (stat(store, &status) || !S_ISDIR(status.st_mode)))
        log_warning("%s is not a directory, so every file in conv/ is computed when it is read; "
                    "`shardfs precompute` fills it",
                    store);
    workspace->conv = conv_add(workspace->tree, &layers, store);
    return 0;
}
