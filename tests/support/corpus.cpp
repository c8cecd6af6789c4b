#include "support/corpus.hpp"

#include <cstdio>
#include <cstdlib>

namespace verbena::test {

std::filesystem::path corpus_file(const std::filesystem::path& name) {
  constexpr int kSkipped = 77;
  const char* corpus = std::getenv("VERBENA_CORPUS");
  if (corpus == nullptr) {
    std::fputs("skipped: VERBENA_CORPUS is not set\n", stderr);
    std::_Exit(kSkipped);
  }
  return corpus / name;
}

}  // namespace verbena::test
