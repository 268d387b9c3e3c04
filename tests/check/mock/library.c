#include "scenarios.h"

CUresult library_set_context(void)
{
    return cuCtxSetCurrent(NULL);
}
