// The cross compiler has no C++ library, so it borrows the host's headers. This file hides the one
// of them that asks for glibc.
