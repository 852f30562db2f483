cmake_minimum_required(VERSION 3.24)
project(graph C CXX)
find_package(MegEngine REQUIRED)

add_executable(graph ${SOURCE})
target_link_libraries(graph PRIVATE megengine)
