/* A texture is an array and a texture object over it. */
#include "backend/cuda/driver.h"

static CUarray_format format_of(ferry_type type)
{
    bool wide = FERRY_TYPE_BYTES(type) > (FERRY_TYPE_KIND(type) == FERRY_FLOAT ? 2 : 1);
    switch (FERRY_TYPE_KIND(type)) {
    case FERRY_FLOAT:
        return wide ? CU_AD_FORMAT_FLOAT : CU_AD_FORMAT_HALF;
    case FERRY_SIGNED:
        return wide ? CU_AD_FORMAT_SIGNED_INT16 : CU_AD_FORMAT_SIGNED_INT8;
    default:
        return wide ? CU_AD_FORMAT_UNSIGNED_INT16 : CU_AD_FORMAT_UNSIGNED_INT8;
    }
}

static CUDA_TEXTURE_DESC sampling_of(const ferry_texture_desc *desc)
{
    static const CUaddress_mode modes[] = {
        [FERRY_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
        [FERRY_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
        [FERRY_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
        [FERRY_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
    };
    bool as_integer = FERRY_TYPE_KIND(desc->type) != FERRY_FLOAT && !desc->normalized_reads;
    return (CUDA_TEXTURE_DESC){
        .addressMode = {modes[desc->address[0]], modes[desc->address[1]], modes[desc->address[2]]},
        .filterMode =
            desc->filter == FERRY_LINEAR ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
        .flags = (as_integer ? CU_TRSF_READ_AS_INTEGER : 0) |
                 (desc->normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0),
    };
}

static ferry_status create(const ferry_texture_desc *desc, struct texture_storage *storage)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {desc->width, desc->height, desc->depth, format_of(desc->type),
                                     desc->channels};
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    FERRY_TRY(DRIVER(cuArray3DCreate, &resource.res.array.hArray, &shape));

    CUDA_TEXTURE_DESC sampling = sampling_of(desc);
    CUtexObject object = 0;
    ferry_status status = DRIVER(cuTexObjectCreate, &object, &resource, &sampling, NULL);
    if (status != FERRY_OK)
        cu.cuArrayDestroy(resource.res.array.hArray);
    *storage = (struct texture_storage){resource.res.array.hArray, object};
    return status;
}

ferry_status ferry__cuda_texture_create(struct context *context, const ferry_texture_desc *desc,
                                        size_t, struct texture_storage *storage)
{
    return WITHIN(context, create(desc, storage));
}

void ferry__cuda_texture_destroy(struct context *context, struct texture_storage storage, size_t)
{
    CLEAN_UP(context, cuTexObjectDestroy, storage.sampler);
    CLEAN_UP(context, cuArrayDestroy, storage.array);
}
