/* image-files.h: saves a cell's images to temporary files, which tools can then copy or read.
 *
 * The files outlive the process, since `toolcrib exec` ends with its cell and Pi resumes sessions.
 */
#pragma once

#include "cell/output.h"

/* Saves @image, which is its cell's image @number, counted from 1. Returns a line that names the
 * file or the failure, or nullptr if an earlier line has reported that no more are saved.
 */
[[nodiscard]] char *crib_image_file_save (const CribItem *image, gsize number);
