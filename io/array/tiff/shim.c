#include "shim.h"

#include <stdio.h>
#include <string.h>

static __thread char last_error[256];

static void keep_error(const char *module, const char *format, va_list arguments) {
	vsnprintf(last_error, sizeof last_error, format, arguments);
}

static __thread int decoding;

// A decoder that meets damage warns, and makes up the rest. Outside one, warnings are of private and
// repeated tags, which instruments are full of.
static void keep_warning(const char *module, const char *format, va_list arguments) {
	static const char *harmless[] = {"ld-style", "progressive", "exceeds expected", "ubsampling"};
	if (!decoding) return;
	for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++)
		if (strstr(format, harmless[i])) return;
	keep_error(module, format, arguments);
}

void ck_keep_errors(void) {
	TIFFSetErrorHandler(keep_error);
	TIFFSetWarningHandler(keep_warning);
}

const char *ck_last_error(void) { return last_error; }

// ck_decode fails if the decoder has any complaint.
int ck_decode(TIFF *file, uint32_t block, void *into, tmsize_t size) {
	last_error[0] = 0, decoding = 1;
	tmsize_t got = (TIFFIsTiled(file) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file, block, into, size);
	decoding = 0;
	return got == size && !last_error[0];
}

tmsize_t ck_read_raw(TIFF *file, uint32_t block, void *into, tmsize_t size) {
	return (TIFFIsTiled(file) ? TIFFReadRawTile : TIFFReadRawStrip)(file, block, into, size);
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
	uint16_t extra = 0, *kinds;
	if (TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &extra, &kinds) && extra > 0) p->alpha = kinds[extra - 1];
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

int ck_palette(TIFF *file, uint16_t **red, uint16_t **green, uint16_t **blue) {
	return TIFFGetField(file, TIFFTAG_COLORMAP, red, green, blue);
}
