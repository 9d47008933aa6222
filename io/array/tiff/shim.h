#include <stdint.h>
#include <tiffio.h>

// Go cannot call functions with variable arguments, which is how libtiff gives tags and errors.

typedef struct {
	uint32_t width, height, depth, block_width, block_height, subfile;
	uint16_t bits, format, samples, planar, photometric, compression, orientation, fill_order, alpha;
} ck_page;

void ck_keep_errors(void);
const char *ck_last_error(void);
int ck_decode(TIFF *file, uint32_t block, void *into, tmsize_t size);
tmsize_t ck_read_raw(TIFF *file, uint32_t block, void *into, tmsize_t size);
void ck_describe(TIFF *file, ck_page *page);
int ck_block_place(TIFF *file, uint32_t block, uint64_t *offset, uint64_t *size);
int ck_palette(TIFF *file, uint16_t **red, uint16_t **green, uint16_t **blue);
