#include "verbena/host/process/usable_cores.hpp"

#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <fstream>

namespace verbena::process {
namespace {

namespace fs = std::filesystem;

struct FakeRoot {
  FakeRoot() = default;
  FakeRoot(const FakeRoot&) = delete;
  FakeRoot& operator=(const FakeRoot&) = delete;
  ~FakeRoot() {
    std::error_code ignored;
    remove_all(root, ignored);
  }

  void write(const fs::path& file, const char* text) const {
    create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }
  double limit() const { return cgroup_cpu_limit(root).value_or(0); }

  fs::path root = fs::temp_directory_path() / ("verbena-cgroups-" + std::to_string(getpid()));
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(the_tightest_ancestor_limits_a_v2_cgroup, FakeRoot) {
  write("proc/self/cgroup", "0::/user/job:7\n");
  write("sys/fs/cgroup/user/job:7/cpu.max", "max 100000\n");
  BOOST_TEST(limit() == 0);
  write("sys/fs/cgroup/user/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  BOOST_TEST(limit() == 2.5);
}

BOOST_FIXTURE_TEST_CASE(only_the_cpu_controller_limits_a_v1_cgroup, FakeRoot) {
  write("proc/self/cgroup", "3:cpuset:/a\n2:cpu,cpuacct:/b\n");
  write("sys/fs/cgroup/cpu,cpuacct/b/cpu.cfs_period_us", "50000\n");
  write("sys/fs/cgroup/cpu,cpuacct/b/cpu.cfs_quota_us", "-1\n");
  BOOST_TEST(limit() == 0);
  write("sys/fs/cgroup/cpu,cpuacct/b/cpu.cfs_quota_us", "150000\n");
  BOOST_TEST(limit() == 3);
}

}  // namespace verbena::process
