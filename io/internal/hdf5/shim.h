// What cgo cannot call directly: callbacks, and functions whose signature depends on the release.

#include <hdf5.h>
#include <stdlib.h>

#if !H5_VERSION_GE(1, 10, 7) || (H5_VERS_MAJOR == 1 && H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
#error "cksvd needs HDF5 1.10.7, 1.12.1 or later"
#endif

// ck_error writes this thread's error stack into text, one line an entry, innermost first.
void ck_error(char *text, size_t size);
// ck_links gives the names in a group, each ended by a zero byte. The caller frees them.
herr_t ck_links(hid_t group, char **names, size_t *size);
// ck_attributes is the same for the attributes of an object.
herr_t ck_attributes(hid_t object, char **names, size_t *size);
// ck_link_value gives a link's type, and the size of its value if it is soft or external.
herr_t ck_link_value(hid_t location, const char *name, H5L_type_t *type, size_t *size);
// ck_address gives 16 bytes that tell an object from the others in its file.
herr_t ck_address(hid_t object, void *address);
herr_t ck_read_chunk(hid_t dataset, const hsize_t *origin, uint32_t *skipped, void *chunk, size_t size);
// ck_register_filters makes libhdf5 decode lzf and zstd through Go.
herr_t ck_register_filters(void);

// ck_enter and ck_leave bracket a thread's turn in libhdf5.
void ck_enter(void);
void ck_leave(void);
// ck_caller_seconds is the processor time of the thread that entered last.
double ck_caller_seconds(void);
// After ck_catch_crashes, a crash during a turn prints the last words, if there are any, and exits with code.
void ck_catch_crashes(int code);
void ck_set_last_words(const char *text);
