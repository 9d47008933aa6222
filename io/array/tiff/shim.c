#include "shim.h"

#include <stdio.h>
#include <string.h>

static __thread char last_error[256];

static void keep_error(const char *module, const char *format, va_list arguments) {
	vsnprintf(last_error, sizeof last_error, format, arguments);
}

void ck_keep_errors(void) {
	TIFFSetErrorHandler(keep_error);
	TIFFSetWarningHandler(NULL); // of private and repeated tags, which instruments are full of
}

const char *ck_last_error(void) { return last_error; }

uint16_t ck_extra_samples(TIFF *file, uint16_t **kinds) {
	uint16_t count = 0;
	TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &count, kinds);
	return count;
}

// ck_describe also has the JPEG codec give RGB, which libtiff forgets on every page.
void ck_describe(TIFF *file, ck_page *p) {
	*p = (ck_page){.photometric = PHOTOMETRIC_MINISBLACK};
	TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &p->width);
	TIFFGetField(file, TIFFTAG_IMAGELENGTH, &p->height);
	TIFFGetField(file, TIFFTAG_PHOTOMETRIC, &p->photometric);
	TIFFGetFieldDefaulted(file, TIFFTAG_IMAGEDEPTH, &p->depth);
	TIFFGetFieldDefaulted(file, TIFFTAG_SUBFILETYPE, &p->subfile);
	TIFFGetFieldDefaulted(file, TIFFTAG_BITSPERSAMPLE, &p->bits);
	TIFFGetFieldDefaulted(file, TIFFTAG_SAMPLEFORMAT, &p->format);
	TIFFGetFieldDefaulted(file, TIFFTAG_SAMPLESPERPIXEL, &p->samples);
	TIFFGetFieldDefaulted(file, TIFFTAG_PLANARCONFIG, &p->planar);
	TIFFGetFieldDefaulted(file, TIFFTAG_COMPRESSION, &p->compression);
	TIFFGetFieldDefaulted(file, TIFFTAG_ORIENTATION, &p->orientation);
	TIFFGetFieldDefaulted(file, TIFFTAG_FILLORDER, &p->fill_order);
	if (TIFFIsTiled(file)) {
		TIFFGetField(file, TIFFTAG_TILEWIDTH, &p->block_width);
		TIFFGetField(file, TIFFTAG_TILELENGTH, &p->block_height);
	} else {
		p->block_width = p->width;
		TIFFGetFieldDefaulted(file, TIFFTAG_ROWSPERSTRIP, &p->block_height);
		if (p->block_height > p->height) p->block_height = p->height;
	}
	uint16_t *kinds;
	if (ck_extra_samples(file, &kinds) == 1) p->alpha = kinds[0];
	if (p->photometric == PHOTOMETRIC_YCBCR && p->compression == COMPRESSION_JPEG && p->planar == PLANARCONFIG_CONTIG &&
	    TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
		p->photometric = PHOTOMETRIC_RGB;
}

int ck_block_place(TIFF *file, uint32_t block, uint64_t *offset, uint64_t *size) {
	uint64_t *offsets = NULL, *sizes = NULL; // those of tiles, if the page has tiles
	if (block >= (TIFFIsTiled(file) ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file)) ||
	    !TIFFGetField(file, TIFFTAG_STRIPOFFSETS, &offsets) || !TIFFGetField(file, TIFFTAG_STRIPBYTECOUNTS, &sizes) || !offsets || !sizes)
		return 0;
	*offset = offsets[block], *size = sizes[block];
	return 1;
}

// ck_tag finds a text, or a list of any length. It returns the number of values.
uint32_t ck_tag(TIFF *file, uint32_t tag, int *type, void **data) {
	const TIFFField *field = TIFFFindField(file, tag, TIFF_ANY);
	if (!field) return 0;
	*type = TIFFFieldDataType(field), *data = NULL;
	if (!TIFFFieldPassCount(field)) return *type == TIFF_ASCII && TIFFGetField(file, tag, data) && *data ? strlen(*data) + 1 : 0;
	if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
		uint32_t count;
		return TIFFGetField(file, tag, &count, data) && *data ? count : 0;
	}
	uint16_t count;
	return TIFFGetField(file, tag, &count, data) && *data ? count : 0;
}

int ck_resolution(TIFF *file, float *x, float *y, uint16_t *unit) {
	TIFFGetFieldDefaulted(file, TIFFTAG_RESOLUTIONUNIT, unit);
	return TIFFGetField(file, TIFFTAG_XRESOLUTION, x) && TIFFGetField(file, TIFFTAG_YRESOLUTION, y);
}

int ck_palette(TIFF *file, uint16_t **red, uint16_t **green, uint16_t **blue) {
	return TIFFGetField(file, TIFFTAG_COLORMAP, red, green, blue);
}
