#include "check/thumbnail.h"

bool thumbnail_make(const struct image *image, uint32_t side, WebPPicture *picture)
{
    *picture = (WebPPicture){0};
    if (!WebPPictureInit(picture))
        return false;
    picture->use_argb = true;
    picture->width = (int)image->width;
    picture->height = (int)image->height;
    uint64_t longest = max_u64(image->width, image->height);
    return WebPPictureImportRGB(picture, image->pixels, picture->width * 3) &&
           WebPPictureRescale(picture, (int)divide_up((uint64_t)image->width * side, longest),
                              (int)divide_up((uint64_t)image->height * side, longest));
}
