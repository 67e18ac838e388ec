"""Lets pip build the Python package with CMake, into a wheel that holds libabele and abele-ir.

ABELE_BUILD_DIR names a configured build directory to bring up to date and use, in place of a new one.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_ext import build_ext
from wheel.bdist_wheel import bdist_wheel

SOURCE = Path(__file__).resolve().parent


class Compiled(Distribution):
    def has_ext_modules(self):
        return True


class BuildWithCMake(build_ext):
    def run(self):
        build = Path(os.environ.get("ABELE_BUILD_DIR") or self.build_temp)
        if not os.environ.get("ABELE_BUILD_DIR"):
            subprocess.run(["cmake", "-S", SOURCE, "-B", build, "-DCMAKE_BUILD_TYPE=Release",
                            "-DCMAKE_C_FLAGS_RELEASE=-O2", f"-DABELE_PYTHON={sys.executable}"], check=True)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        subprocess.run(["cmake", "--build", build, "--target", "abele_python", "--parallel", jobs], check=True)

        package = Path(self.build_lib, "abele")
        shutil.copytree(build / "lib/python/abele", package, ignore=shutil.ignore_patterns("__pycache__"))
        (package / "libexec").mkdir()
        shutil.copy(build / "libexec/abele-ir", package / "libexec")
        subprocess.run(["strip", package / "lib/libabele.so", package / "libexec/abele-ir"], check=True)
        (package / "NOTICE").write_bytes(subprocess.check_output([SOURCE / "packaging/lapack-notice"]))


class WheelForAnyPython(bdist_wheel):
    def get_tag(self):
        return "py3", "none", super().get_tag()[2]


with tempfile.TemporaryDirectory() as work:  # setuptools would otherwise write into CMake's build/
    setup(version=re.search(r'ABELE_VERSION "(.*)"', (SOURCE / "include/abele/common.h").read_text())[1],
          packages=[], distclass=Compiled,
          cmdclass={"build_ext": BuildWithCMake, "bdist_wheel": WheelForAnyPython},
          options={"build": {"build_base": work}})
