"""Hands the metadata in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

parser = ConfigParser()
parser.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
settings = parser["DEFAULT"]


def lines(key: str) -> list[str]:
    return settings[key].split()


setup(
    description=settings["description"],
    keywords=settings["keywords"].split(", "),
    license_expression=settings["license"],
    python_requires=f">={settings['min_python']}",
    install_requires=lines("requirements"),
    extras_require={
        "files": lines("files_requirements"),
        "notebooks": lines("notebook_requirements") + lines("files_requirements"),
        "dev": lines("dev_requirements") + lines("files_requirements"),
        "benchmarks": lines("benchmark_requirements"),
    },
    entry_points={"console_scripts": lines("console_scripts")},
)
