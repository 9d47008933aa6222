#include "_cgo_export.h"

#include <stdio.h>
#include <string.h>

static herr_t print_entry(unsigned depth, const H5E_error2_t *entry, void *out) {
	fprintf(out, "%s\n", entry->desc ? entry->desc : "");
	return 0;
}

void ck_error(char *text, size_t size) {
	FILE *out = fmemopen(text, size - 1, "w");
	if (out != NULL) {
		H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, print_entry, out);
		fclose(out);
	}
}

static herr_t print_link(hid_t group, const char *name, const H5L_info_t *info, void *out) {
	return fwrite(name, strlen(name) + 1, 1, out) == 1 ? 0 : -1;
}

herr_t ck_links(hid_t group, char **names, size_t *size) {
	FILE *out = open_memstream(names, size);
	if (out == NULL)
		return -1;
	herr_t status = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, print_link, out);
	fclose(out);
	return status;
}

static herr_t print_attribute(hid_t object, const char *name, const H5A_info_t *info, void *out) {
	return print_link(object, name, NULL, out);
}

herr_t ck_attributes(hid_t object, char **names, size_t *size) {
	FILE *out = open_memstream(names, size);
	if (out == NULL)
		return -1;
	herr_t status = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, print_attribute, out);
	fclose(out);
	return status;
}

herr_t ck_link_value(hid_t location, const char *name, H5L_type_t *type, size_t *size) {
	H5L_info_t info = {0};
	herr_t status = H5Lget_info(location, name, &info, H5P_DEFAULT);
	*type = info.type;
	*size = info.type == H5L_TYPE_HARD ? 0 : info.u.val_size;
	return status;
}

herr_t ck_address(hid_t object, void *address) {
#if H5_VERSION_GE(1, 12, 0)
	H5O_info2_t info = {0};
	herr_t status = H5Oget_info3(object, &info, H5O_INFO_BASIC);
	memcpy(address, &info.token, 16);
#else
	H5O_info_t info = {0};
	herr_t status = H5Oget_info2(object, &info, H5O_INFO_BASIC);
	memcpy(address, &info.addr, sizeof info.addr);
#endif
	return status;
}

herr_t ck_read_chunk(hid_t dataset, const hsize_t *origin, uint32_t *skipped, void *chunk, size_t size) {
#if H5_VERSION_GE(2, 0, 0)
	return H5Dread_chunk2(dataset, H5P_DEFAULT, origin, skipped, chunk, &size);
#else
	return H5Dread_chunk(dataset, H5P_DEFAULT, origin, skipped, chunk);
#endif
}

enum { LZF = 32000, ZSTD = 32015 };

static size_t decode_lzf(unsigned flags, size_t count, const unsigned params[], size_t size, size_t *room, void **chunk) {
	return flags & H5Z_FLAG_REVERSE ? decodeForLibrary(LZF, size, room, chunk) : 0;
}

static size_t decode_zstd(unsigned flags, size_t count, const unsigned params[], size_t size, size_t *room, void **chunk) {
	return flags & H5Z_FLAG_REVERSE ? decodeForLibrary(ZSTD, size, room, chunk) : 0;
}

herr_t ck_register_filters(void) {
	// libhdf5 creates a dataset only if its filters claim an encoder, even when chunks arrive encoded.
	static const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, LZF, 0, 1, "lzf", NULL, NULL, decode_lzf};
	static const H5Z_class2_t zstd = {H5Z_CLASS_T_VERS, ZSTD, 1, 1, "zstd", NULL, NULL, decode_zstd};
#ifdef CKSVD_PLUGINS // a bundle's folder for plugins, in the place of the one built into its libhdf5
	if (!getenv("HDF5_PLUGIN_PATH") && H5PLreplace(CKSVD_PLUGINS, 0) < 0) return -1;
#endif
	return H5Zregister(&lzf) < 0 ? -1 : H5Zregister(&zstd);
}
