#pragma once

#include <filesystem>

namespace verbena::test {

// A file of the corpus of third-party dumps and captures that VERBENA_CORPUS names, such as
// "fabrics/loginoff.topo". Without that variable the test ends here, as skipped.
std::filesystem::path corpus_file(const std::filesystem::path& name);

}  // namespace verbena::test
