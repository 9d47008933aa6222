package array

// Orientation is the Exif and TIFF tag by which cameras say how the stored
// pixels must be turned: 1 to 8. Any other value leaves them as they are.
type Orientation int

// Turns reports whether the stored pixels are not upright.
func (o Orientation) Turns() bool { return 2 <= o && o <= 8 }

// Transposed reports whether stored rows become columns.
func (o Orientation) Transposed() bool { return 5 <= o && o <= 8 }

// Steps says where the stored pixel (x, y) lies in the upright picture: at origin + x·stepX + y·stepY.
func (o Orientation) Steps(width, height int) (origin, stepX, stepY int) {
	stepX, stepY = 1, width
	if o.Transposed() {
		stepX, stepY = height, 1
	}
	if o == 2 || o == 3 || o == 7 || o == 8 {
		origin, stepX = origin+(width-1)*stepX, -stepX
	}
	if o == 3 || o == 4 || o == 6 || o == 7 {
		origin, stepY = origin+(height-1)*stepY, -stepY
	}
	return origin, stepX, stepY
}
