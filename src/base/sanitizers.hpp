#pragma once

#ifdef __has_feature
#define INGOT_HAS_FEATURE(feature) __has_feature(feature)
#else
#define INGOT_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || INGOT_HAS_FEATURE(address_sanitizer)
#define INGOT_ADDRESS_SANITIZER true
#else
#define INGOT_ADDRESS_SANITIZER false
#endif
