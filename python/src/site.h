#ifndef FERRY_PYTHON_SITE_H
#define FERRY_PYTHON_SITE_H

#include <Python.h>

#include <ferry/status.h>

bool site_set_up(void);

/* The line of Python that is calling. Its frame keeps the file's name alive. */
ferry_site calling_site(void);

#endif
