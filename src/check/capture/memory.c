/* Calls that allocate and free memory, arrays, textures and modules. */
#include "check/capture/capture.h"

static void allocated(const struct call *call, enum memory_kind kind, uint64_t address,
                      uint64_t size)
{
    emit(call, (struct event){EVENT_ALLOCATE, .memory = kind, .address = address, .size = size});
}

static void allocated_in_rows(const struct call *call, const cuMemAllocPitch_v2_params *p)
{
    emit(call, (struct event){EVENT_ALLOCATE, .memory = MEMORY_DEVICE, .address = *p->dptr,
                              .size = *p->pPitch * p->Height, .width = p->WidthInBytes,
                              .to.pitch = *p->pPitch});
}

static void allocated_on(const struct call *call, CUstream stream, uint64_t address, uint64_t size)
{
    emit(call, (struct event){EVENT_ALLOCATE, .memory = MEMORY_POOL, .address = address,
                              .size = size, .stream = stream_id(call, stream)});
}

static void registered(const struct call *call, const cuMemHostRegister_v2_params *p)
{
    bool special = p->Flags & (CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY);
    emit(call,
         (struct event){EVENT_ALLOCATE, special ? FLAG_UNGUARDED : 0, .memory = MEMORY_REGISTERED,
                        .address = ID(p->p), .size = p->bytesize});
    watch_for_free(ID(p->p), p->bytesize);
}

static void freeing(const struct call *call, enum memory_kind kind, uint64_t address, uint64_t size,
                    uint64_t stream)
{
    if (address == 0)
        return;
    is_pageable(call, address, true, &(struct host_block){0});
    emit(call, (struct event){EVENT_FREE, .memory = kind, .address = address, .size = size,
                              .stream = stream});
    if (kind == MEMORY_REGISTERED)
        stop_watching(address);
}

static bool is_new_symbol(const CUdeviceptr *address)
{
    if (!address)
        return false;
    *call_symbol() = *address;
    bool known = memory_find_live(&session_lock_model()->memory, *address);
    session_unlock();
    return !known;
}

static void found_symbol(const struct call *call, enum memory_kind kind, uint64_t module,
                         uint64_t address, size_t size)
{
    /* A managed variable outlives the context that first asks for it. */
    emit(call, (struct event){EVENT_ALLOCATE, kind == MEMORY_MANAGED ? FLAG_NO_CONTEXT : 0,
                              .memory = kind, .address = address, .size = size, .source = module});
}

/* The runtime does not ask for a variable's size, so ask again. */
#define FOUND_SYMBOL(look_up, kind, module)                                                        \
    size_t size = 0;                                                                               \
    if (is_new_symbol(p->dptr) && look_up(NULL, &size, module, p->name) == CUDA_SUCCESS)           \
    found_symbol(call, kind, ID(module), *p->dptr, size)

static size_t texel_size(CUarray_format format, unsigned channels)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4 * channels;
    default: /* compressed or planar: its extent is not checked */
        return 0;
    }
}

static void made_array(const struct call *call, CUarray array, size_t texel, size_t width,
                       size_t height, size_t depth)
{
    emit(call,
         (struct event){EVENT_CREATE, .object = OBJECT_ARRAY, .handle = ID(array), .size = texel,
                        .width = width * texel, .height = height, .depth = depth});
}

#define MADE_ARRAY(shape, depth)                                                                   \
    made_array(call, *p->pHandle, texel_size((shape)->Format, (shape)->NumChannels),               \
               (shape)->Width, (shape)->Height, depth)

static void made_sampler(const struct call *call, enum object_kind kind, uint64_t handle,
                         const CUDA_RESOURCE_DESC *resource)
{
    struct event event = {EVENT_CREATE, .object = kind, .handle = handle};
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
        event.source = ID(resource->res.array.hArray);
    else if (resource->resType == CU_RESOURCE_TYPE_LINEAR)
        event.address = resource->res.linear.devPtr;
    else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
        event.address = resource->res.pitch2D.devPtr;
    emit(call, event);
}

static void loaded_library(const struct call *call, CUlibrary library)
{
    emit(call, (struct event){EVENT_CREATE, FLAG_NO_CONTEXT, .object = OBJECT_MODULE,
                              .handle = ID(library)});
}

static void unloading(const struct call *call, uint64_t module)
{
    note_unload();
    emit_handle(call, EVENT_DESTROY, OBJECT_MODULE, module);
}

/* clang-format off */
#define CALLS(ON) \
    ON(AFTER, cuMemAlloc_v2, allocated(call, MEMORY_DEVICE, *p->dptr, p->bytesize)) \
    ON(AFTER, cuMemAllocPitch_v2, allocated_in_rows(call, p)) \
    ON(AFTER, cuMemAllocManaged, allocated(call, MEMORY_MANAGED, *p->dptr, p->bytesize)) \
    ON(AFTER, cuMemAllocHost_v2, allocated(call, MEMORY_PINNED, ID(*p->pp), p->bytesize)) \
    ON(AFTER, cuMemHostAlloc, allocated(call, MEMORY_PINNED, ID(*p->pp), p->bytesize)) \
    ON(AFTER, cuMemHostRegister_v2, registered(call, p)) \
    ON(AFTER, cuMemMap, allocated(call, MEMORY_MAPPING, p->ptr, p->size)) \
    ON(BEFORE, cuMemAllocAsync, emit_handle(call, EVENT_USE, OBJECT_STREAM, ID(p->hStream))) \
    ON(AFTER, cuMemAllocAsync, allocated_on(call, p->hStream, *p->dptr, p->bytesize)) \
    ON(BEFORE, cuMemAllocFromPoolAsync, emit_handle(call, EVENT_USE, OBJECT_STREAM, ID(p->hStream))) \
    ON(AFTER, cuMemAllocFromPoolAsync, allocated_on(call, p->hStream, *p->dptr, p->bytesize)) \
    ON(AFTER, cuMemPoolImportPointer, emit(call, (struct event){EVENT_FORGET, .address = *p->ptr_out})) \
    ON(BEFORE, cuMemFree_v2, freeing(call, MEMORY_DEVICE, p->dptr, 0, 0)) \
    ON(BEFORE, cuMemFreeAsync, freeing(call, MEMORY_DEVICE, p->dptr, 0, stream_id(call, p->hStream))) \
    ON(BEFORE, cuMemFreeHost, freeing(call, MEMORY_PINNED, ID(p->p), 0, 0)) \
    ON(BEFORE, cuMemHostUnregister, freeing(call, MEMORY_REGISTERED, ID(p->p), 0, 0)) \
    ON(BEFORE, cuMemUnmap, freeing(call, MEMORY_MAPPING, p->ptr, p->size, 0)) \
    ON(AFTER, cuArrayCreate_v2, MADE_ARRAY(p->pAllocateArray, 1)) \
    ON(AFTER, cuArray3DCreate_v2, MADE_ARRAY(p->pAllocateArray, p->pAllocateArray->Depth)) \
    ON(AFTER, cuMipmappedArrayGetLevel, made_array(call, *p->pLevelArray, 0, 0, 0, 0)) \
    ON(AFTER, cuArrayGetPlane, made_array(call, *p->pPlaneArray, 0, 0, 0, 0)) \
    ON(AFTER, cuGraphicsSubResourceGetMappedArray, made_array(call, *p->pArray, 0, 0, 0, 0)) \
    ON(BEFORE, cuArrayDestroy, emit_handle(call, EVENT_DESTROY, OBJECT_ARRAY, ID(p->hArray))) \
    ON(AFTER, cuTexObjectCreate, made_sampler(call, OBJECT_TEXTURE, *p->pTexObject, p->pResDesc)) \
    ON(AFTER, cuSurfObjectCreate, made_sampler(call, OBJECT_SURFACE, *p->pSurfObject, p->pResDesc)) \
    ON(BEFORE, cuTexObjectDestroy, emit_handle(call, EVENT_DESTROY, OBJECT_TEXTURE, p->texObject)) \
    ON(BEFORE, cuSurfObjectDestroy, emit_handle(call, EVENT_DESTROY, OBJECT_SURFACE, p->surfObject)) \
    ON(AFTER, cuModuleLoad, emit_handle(call, EVENT_CREATE, OBJECT_MODULE, ID(*p->module))) \
    ON(AFTER, cuModuleLoadData, emit_handle(call, EVENT_CREATE, OBJECT_MODULE, ID(*p->module))) \
    ON(AFTER, cuModuleLoadDataEx, emit_handle(call, EVENT_CREATE, OBJECT_MODULE, ID(*p->module))) \
    ON(AFTER, cuModuleLoadFatBinary, emit_handle(call, EVENT_CREATE, OBJECT_MODULE, ID(*p->module))) \
    ON(AFTER, cuLibraryGetModule, emit_handle(call, EVENT_FORGET, OBJECT_MODULE, ID(*p->pMod))) \
    ON(AFTER, cuLibraryLoadData, loaded_library(call, *p->library)) \
    ON(AFTER, cuLibraryLoadFromFile, loaded_library(call, *p->library)) \
    ON(BEFORE, cuModuleUnload, unloading(call, ID(p->hmod))) \
    ON(BEFORE, cuLibraryUnload, unloading(call, ID(p->library))) \
    ON(AFTER, cuModuleGetGlobal_v2, FOUND_SYMBOL(cuModuleGetGlobal, MEMORY_SYMBOL, p->hmod)) \
    ON(AFTER, cuLibraryGetGlobal, FOUND_SYMBOL(cuLibraryGetGlobal, MEMORY_SYMBOL, p->library)) \
    ON(AFTER, cuLibraryGetManaged, FOUND_SYMBOL(cuLibraryGetManaged, MEMORY_MANAGED, p->library))
/* clang-format on */

DECODERS(memory_decoders, CALLS);
