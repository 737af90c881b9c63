# The target `sanitized`: our programs, C tests and fuzzers under ASan and UBSan.

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_compile_options(${sanitizers} -O1 -UNDEBUG)
add_link_options(${sanitizers})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sanitized")
file(WRITE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/origins.json" "${origins}\n")
add_programs(-sanitized)

file(GLOB tests CONFIGURE_DEPENDS tests/c/test_*.c tests/c/fuzz_*.c)
foreach(test IN LISTS tests)
    cmake_path(GET test STEM name)
    add_executable(${name} ${test})
    # A test links the folders whose headers it includes.
    file(STRINGS ${test} includes REGEX "^#include \"")
    string(REGEX MATCHALL "\"(client|server|link|speed|tls)/" parts "${includes}")
    list(TRANSFORM parts REPLACE "\"(.*)/" "\\1-sanitized")
    if(parts MATCHES "client|server|tls")
        list(APPEND parts tls-s2n-sanitized)
    endif()
    target_link_libraries(${name} ${parts} common-sanitized)
endforeach()

if(QUIC)
    add_executable(fuzz_quic tests/c/quic_in_memory.c)
    target_link_libraries(fuzz_quic quic-sanitized)
    target_link_options(fuzz_quic PRIVATE -Wl,--wrap=EVP_AEAD_CTX_seal)
endif()

list_targets("^(lastbyte-.*-sanitized$|test_|fuzz_)" executables)
add_custom_target(sanitized)
add_dependencies(sanitized ${executables})
