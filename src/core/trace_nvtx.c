#include "core/trace_nvtx.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

static nvtxDomainHandle_t domain;

bool ferry__nvtx_set_up(void)
{
    /* This is how Nsight attaches. Without it every NVTX call does nothing. */
    if (!secure_getenv("NVTX_INJECTION64_PATH"))
        return false;
    domain = nvtxDomainCreateA("ferry");
    return true;
}

void ferry__nvtx_push(const char *name, ferry_site site)
{
    char text[256];
    snprintf(text, sizeof text, "%s %s:%d", name, site.file ? site.file : "?", site.line);
    nvtxEventAttributes_t range = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_ASCII,
        .message.ascii = text,
    };
    nvtxDomainRangePushEx(domain, &range);
}

void ferry__nvtx_pop(void)
{
    nvtxDomainRangePop(domain);
}
#else
bool ferry__nvtx_set_up(void)
{
    return false;
}

void ferry__nvtx_push(const char *, ferry_site) {}

void ferry__nvtx_pop(void) {}
#endif
