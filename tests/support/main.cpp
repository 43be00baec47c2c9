// Defines `main` for Catch2 version 2, which has no prebuilt one.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
