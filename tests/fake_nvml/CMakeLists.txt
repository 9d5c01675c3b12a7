add_library(fake_nvml MODULE fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tests"
                                           CXX_VISIBILITY_PRESET default)
target_link_libraries(fake_nvml PRIVATE ${CMAKE_DL_LIBS})
