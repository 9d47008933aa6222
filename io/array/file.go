package array

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/internal/disk"
)

// HeadBytes reach the furthest signature that we know, which is NIfTI's.
const HeadBytes = 348

// CheckRegular comes before any opening, which a pipe would block.
func CheckRegular(name string) error {
	switch info, err := os.Stat(name); {
	case err != nil:
		return disk.Cause(err)
	case info.IsDir():
		return errors.New("it is a folder, not a file")
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file; save the data to one first")
	}
	return nil
}

// Head returns a file's first bytes.
func Head(name string) (string, error) {
	if err := CheckRegular(name); err != nil {
		return "", err
	}
	f, err := os.Open(name)
	if err != nil {
		return "", disk.Cause(err)
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, HeadBytes))
	return string(head), disk.Cause(err)
}

// Foreign is a kind of file that we do not read.
type Foreign struct {
	Name   string
	Advice string // may name settings
	// Script is a line of Python that converts the file a[1] to the file a[2].
	Script  string
	Several bool // it writes HDF5, in which several arrays keep their names, and not NumPy's format
}

// Refuse refuses a file by its format's name.
func (f Foreign) Refuse(path string) error { return fmt.Errorf("it is %s; %w", f.Name, f.Remedy(path)) }

// Remedy ends in a command, if there is one, so that it can be pasted.
func (f Foreign) Remedy(path string, more ...string) error {
	if f.Script == "" {
		return errors.New(f.Advice)
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	converted := stem + "-converted" + map[bool]string{false: ".npy", true: ".h5"}[f.Several]
	command := append([]string{"python3", "-c", "from sys import argv as a; import numpy as np; " + f.Script, path, converted}, more...)
	for i, word := range command {
		if strings.ContainsFunc(word, func(c rune) bool {
			return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_./", c)
		}) {
			command[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return setting.Errorf(f.Advice+": %s", strings.Join(command, " "))
}

// WrongType refuses values that are no real numbers, by the name of their type.
func WrongType(name string) error {
	if name == "complex" {
		return errors.New("complex type; save the modulus, or the real and imaginary parts side by side")
	}
	return fmt.Errorf("%s type; save the samples as a plain array of floats or integers", name)
}
