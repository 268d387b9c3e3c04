#include "site.h"

/* Python finds a line by reading its function's table from the start, which in a long function
 * takes as long as a small copy. So recent answers are kept, under the GIL. */
static struct known_site {
    PyObject *code; /* a reference, so that no other code can take its address */
    long instruction;
    ferry_site site;
} known_sites[61];

static PyObject *file_name_name, *instruction_name;

bool site_set_up(void)
{
    return (file_name_name = PyUnicode_InternFromString("co_filename")) &&
           (instruction_name = PyUnicode_InternFromString("f_lasti"));
}

static ferry_site look_up(PyFrameObject *frame, PyObject *code)
{
    PyObject *name = PyObject_GetAttr(code, file_name_name);
    const char *file = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    PyErr_Clear();
    Py_XDECREF(name);
    return ferry_site_of(file ? file : "python", PyFrame_GetLineNumber(frame));
}

ferry_site calling_site(void)
{
    PyFrameObject *frame = PyEval_GetFrame();
    PyObject *number = frame ? PyObject_GetAttr((PyObject *)frame, instruction_name) : NULL;
    if (!number) {
        PyErr_Clear();
        return ferry_site_of("python", 0);
    }
    long instruction = PyLong_AsLong(number);
    Py_DECREF(number);

    PyObject *code = (PyObject *)PyFrame_GetCode(frame), *unwanted = code;
    size_t count = sizeof known_sites / sizeof *known_sites;
    struct known_site *known = &known_sites[((uintptr_t)code + (size_t)instruction) % count];
    if (known->code != code || known->instruction != instruction) {
        unwanted = known->code;
        *known = (struct known_site){code, instruction, look_up(frame, code)};
    }
    ferry_site site = known->site;
    Py_XDECREF(unwanted); /* last, since it may run Python code */
    return site;
}
