/* Which of CUPTI's callbacks are wanted, and the decoders that each goes to. */
#include "check/capture/capture.h"

enum { MAX_CALLBACKS = 2048 }; /* in each API, with room for newer drivers */

static struct route routes[2][MAX_CALLBACKS];
static CUpti_SubscriberHandle subscriber;

const struct route *route_of(bool in_runtime, CUpti_CallbackId id)
{
    return &routes[in_runtime][id];
}

static bool remove_part(char *name, const char *part)
{
    char *found = strstr(name, part);
    if (found)
        memmove(found, found + strlen(part), strlen(found + strlen(part)) + 1);
    return found;
}

/* Queries are most of a framework's calls, change nothing, and often fail on purpose. */
static bool is_query(const char *api)
{
    static const char *const wanted[] = {"HostGetDevicePointer", "GetSymbolAddress", "MemGetInfo"};
    static const char *const queries[] = {
        "Get",     "Peek",     "Is",        "Occupancy", "CallConfiguration", "Current",
        "Channel", "Exchange", "CanAccess", "TensorMap", "Profiler"};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (strstr(api, wanted[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        if (strstr(api, queries[i]))
            return true;
    return false;
}

/* Returns whether the call is worth a callback. */
static bool make_route(struct route *route, const char *callback_name)
{
    static const struct decoder *const tables[] = {memory_decoders, copy_decoders, stream_decoders,
                                                   launch_decoders, graph_decoders};
    char *name = route->api = copy_text(callback_name);
    route->per_thread = remove_part(name, "_ptsz") || remove_part(name, "_ptds");
    /* The runtime's ending names the release that a call came with; the driver's, a revision. */
    bool by_stem = strncmp(name, "cuda", 4) == 0;
    size_t stem = strspn(name, "_");
    stem += strcspn(name + stem, "_");
    bool decoded = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct decoder *decoder = tables[i]; decoder->name; decoder++) {
            if (by_stem ? strncmp(decoder->name, name, stem) != 0 || decoder->name[stem] != '_'
                        : strcmp(decoder->name, name) != 0)
                continue;
            route->decoders[decoder->phase] = decoder->decode;
            decoded = true;
        }
    }
    name[stem] = '\0';
    route->launches = strncmp(name, "cuLaunch", 8) == 0 && strstr(name, "Kernel");
    route->reads_error = strstr(name, "LastError");
    return decoded || (strncmp(name, "cu", 2) == 0 && !is_query(name));
}

CUptiResult subscribe(CUpti_CallbackFunc callback)
{
    static const CUpti_CallbackDomain apis[] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                                CUPTI_CB_DOMAIN_RUNTIME_API};
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                                 CUPTI_CBID_RESOURCE_STREAM_CREATED};
    CUptiResult result = cuptiSubscribe(&subscriber, callback, NULL);
    for (size_t i = 0; i < COUNT_OF(resources) && result == CUPTI_SUCCESS; i++)
        result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    if (result != CUPTI_SUCCESS)
        return result;
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    for (size_t api = 0; api < COUNT_OF(apis); api++) {
        for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS; id++) {
            const char *name = NULL;
            if (cuptiGetCallbackName(apis[api], id, &name) == CUPTI_SUCCESS && name &&
                make_route(&routes[api][id], name))
                cuptiEnableCallback(1, subscriber, apis[api], id);
        }
    }
    /* Asking for names past the last has left an error that another user of CUPTI would read. */
    cuptiGetLastError();
    return CUPTI_SUCCESS;
}

/* Programs ask for the last error after every launch, which matters only once there is one. */
void follow_error_reads(void)
{
    static atomic_bool following;
    if (atomic_exchange(&following, true))
        return;
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS; id++)
        if (routes[true][id].reads_error)
            cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
}
