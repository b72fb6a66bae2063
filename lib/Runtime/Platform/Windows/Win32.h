// The Windows API, and its text: the runtime's is UTF-8, and its is UTF-16.

#ifndef PHASEC_LIB_RUNTIME_PLATFORM_WINDOWS_WIN32_H
#define PHASEC_LIB_RUNTIME_PLATFORM_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>

namespace phasec::runtime::platform {

/// Empty if the text is not UTF-8.
inline std::wstring toUtf16(std::string_view text) {
  std::wstring wide(text.size(), 0);
  wide.resize(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text.data(),
                                  text.size(), wide.data(), wide.size()));
  return wide;
}

/// Without the spaces and line ends that Windows leaves after its texts.
inline std::string toTrimmedUtf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), 0);
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), wide.size(),
                                  text.data(), text.size(), nullptr, nullptr));
  text.erase(text.find_last_not_of(" .\r\n") + 1);
  return text;
}

inline std::string describeError(DWORD code) {
  wchar_t text[512];
  DWORD length =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                     nullptr, code, 0, text, std::size(text), nullptr);
  return length ? toTrimmedUtf8({text, length})
                : "Windows error " + std::to_string(code);
}

} // namespace phasec::runtime::platform

#endif // PHASEC_LIB_RUNTIME_PLATFORM_WINDOWS_WIN32_H
