/* A split's histograms of classes, sample sizes and resolutions. */
#include "check/html.h"

enum { MOST_BARS = 200, MOST_TITLED_BARS = 16 };

struct bar {
    char *name;
    uint64_t count;
};

struct chart {
    struct bar bars[MOST_BARS];
    size_t count;
};

/* Frees the names of the bars. */
static void append_chart(struct chart *chart, const char *caption, struct buffer *out)
{
    uint64_t highest = 1;
    for (size_t i = 0; i < chart->count; i++)
        highest = max_u64(highest, chart->bars[i].count);
    buffer_append_text(out, "<figure class=\"chart\"><figcaption>");
    html_append_text(out, caption);
    buffer_printf(out, "</figcaption><div class=\"top\">%s</div><div class=\"bars%s\">",
                  text_of_count(highest).text, chart->count > MOST_BARS / 4 ? " dense" : "");
    for (size_t i = 0; i < chart->count; i++) {
        const struct bar *bar = &chart->bars[i];
        html_wrap(out, "<div title=\"",
                  xformat("%s: %s", bar->name, text_of_count(bar->count).text), "\">");
        if (bar->count)
            buffer_printf(out, "<i style=\"height:%.1f%%\"></i>",
                          100.0 * (double)bar->count / (double)highest);
        buffer_append_text(out, "</div>");
    }
    bool names_all = chart->count <= MOST_TITLED_BARS;
    buffer_printf(out, "</div><div class=\"axis%s\">", names_all ? " each" : "");
    for (size_t i = 0; i < chart->count; i++) {
        if (names_all || i == 0 || i == chart->count - 1)
            html_wrap(out, "<span>", chart->bars[i].name, "</span>");
        else
            free(chart->bars[i].name);
    }
    buffer_append_text(out, "</div></figure>\n");
}

static char *name_of_class(const struct check *check, const struct census *census, size_t at)
{
    if (!census->named)
        return html_label(check, (uint32_t)at, "");
    return html_label(check, census->labels.items[at].number, census->labels.items[at].name);
}

/* Numbered classes keep their places, so that one with no samples shows as a gap. */
static void append_classes(const struct check *check, const struct census *census,
                           struct buffer *out)
{
    const struct tally *labels = &census->labels;
    bool by_number = !census->named;
    size_t classes = by_number ? labels->items[labels->count - 1].number + 1 : labels->count;
    size_t in_a_bar = divide_up(classes, MOST_BARS);
    struct chart chart = {.count = divide_up(classes, in_a_bar)};
    for (size_t i = 0; i < chart.count; i++) {
        size_t first = i * in_a_bar, last = min_u64(first + in_a_bar, classes) - 1;
        SCOPED_FREE char *from = name_of_class(check, census, first);
        SCOPED_FREE char *to = name_of_class(check, census, last);
        chart.bars[i].name = first == last ? xstrdup(from) : xformat("%s to %s", from, to);
    }
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < labels->count; i++) {
        const struct tally_item *item = &labels->items[i];
        chart.bars[(by_number ? item->number : i) / in_a_bar].count += item->count;
        least = min_u64(least, item->count);
        most = max_u64(most, item->count);
    }
    SCOPED(buffer_free) struct buffer caption = {0};
    buffer_printf(&caption, "Samples by class: %s to %s each",
                  text_of_count(classes > labels->count ? 0 : least).text,
                  text_of_count(most).text);
    if (in_a_bar > 1)
        buffer_printf(&caption, "; %s classes to a bar", text_of_count(in_a_bar).text);
    append_chart(&chart, caption.data, out);
}

static void append_sizes(const struct census *census, struct buffer *out)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t first = 0, end = SIZE_BINS;
    while (first < end && !census->sizes[first])
        first++;
    while (end > first && !census->sizes[end - 1])
        end--;
    struct chart chart = {0};
    for (size_t bin = first; bin < end; bin++)
        chart.bars[chart.count++] =
            (struct bar){xformat("< %u %s", 1U << bin % 10, units[bin / 10]), census->sizes[bin]};
    if (chart.count)
        append_chart(&chart, "Samples by size", out);
}

static void append_resolutions(const struct checked_split *split, struct buffer *out)
{
    size_t first = 0, end = RESOLUTION_BINS;
    while (first < end && !split->resolutions[first])
        first++;
    while (end > first && !split->resolutions[end - 1])
        end--;
    struct chart chart = {0};
    for (size_t bin = first; bin < end; bin++) {
        uint32_t least = bin ? RESOLUTION_BOUNDS[bin - 1] : 1;
        chart.bars[chart.count++] = (struct bar){
            bin + 1 < RESOLUTION_BINS ? xformat("%u\u2013%u", least, RESOLUTION_BOUNDS[bin] - 1)
                                      : xformat("%u+", least),
            split->resolutions[bin]};
    }
    if (chart.count)
        append_chart(&chart, "Images by their shorter side, in pixels", out);
}

void html_append_charts(const struct check *check, const struct checked_split *split,
                        struct buffer *out)
{
    buffer_append_text(out, "<div class=\"charts\">\n");
    if (split->census.labels.count)
        append_classes(check, &split->census, out);
    append_sizes(&split->census, out);
    append_resolutions(split, out);
    buffer_append_text(out, "</div>\n");
}
