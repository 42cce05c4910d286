#pragma once

// Not part of the API: lets the library reach the state behind its opaque handles.
namespace ingot::detail {
struct Access;
}
