#include "os/process.h"

#include <fmt/format.h>
#include <io.h>

#include <array>
#include <cstdlib>
#include <random>

#include "os/windows/handles.h"

namespace cleave::os {
namespace {

namespace fs = std::filesystem;

using windows::handle_of;
using windows::one_call_of;

constexpr DWORD kLongestPath = 32768;

void require(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error(windows::last_code());
}

Descriptor required(HANDLE handle) {
  Descriptor owned = windows::own(handle);
  require(static_cast<bool>(owned));
  return owned;
}

/// Waits for the read or write that `start` begins.
size_t transfer(HANDLE pipe, const WhileWaiting& while_waiting, const auto& start) {
  const Descriptor event = required(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  OVERLAPPED request{};
  request.hEvent = handle_of(event);
  DWORD count = 0;
  if (start(&count, &request)) return count;
  if (GetLastError() != ERROR_IO_PENDING) throw ChannelClosed{};
  try {
    while (while_waiting &&
           WaitForSingleObject(request.hEvent, kMillisecondsBetweenCalls) == WAIT_TIMEOUT) {
      while_waiting();
    }
  } catch (...) {
    // The system must be done with the buffer before that goes away.
    CancelIoEx(pipe, &request);
    GetOverlappedResult(pipe, &request, &count, TRUE);
    throw;
  }
  if (!GetOverlappedResult(pipe, &request, &count, TRUE)) throw ChannelClosed{};
  return count;
}

/// As the C runtime splits it again: backslashes are special only before a quote.
std::wstring command_line(const Command& command) {
  std::wstring line;
  for (const std::string& word : command) {
    line += line.empty() ? L"\"" : L" \"";
    size_t backslashes = 0;
    for (const fs::path text(word); const wchar_t letter : text.native()) {
      if (letter == L'"') line.append(backslashes + 1, L'\\');
      backslashes = letter == L'\\' ? backslashes + 1 : 0;
      line += letter;
    }
    line.append(backslashes, L'\\') += L'"';
  }
  return line;
}

/// CreateProcess would look in the working directory too.
std::wstring find_program(const fs::path& program) {
  const wchar_t* folders = _wgetenv(L"PATH");
  std::wstring found(kLongestPath, L'\0');
  found.resize(SearchPathW(folders ? folders : L";", program.c_str(), L".exe", kLongestPath,
                           found.data(), nullptr));
  require(!found.empty());
  return found;
}

Descriptor open_for_child(const fs::path& path) {
  SECURITY_ATTRIBUTES inherited{sizeof(SECURITY_ATTRIBUTES), nullptr, TRUE};
  return required(CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0,
                              nullptr));
}

/// Suspended, with a console of its own, and with no handle but its standard streams.
PROCESS_INFORMATION spawn(const Command& command, const Descriptor& channel) {
  const std::wstring program = find_program(command.front());
  const Descriptor nowhere = open_for_child("NUL");
  std::array<HANDLE, 2> handles{handle_of(channel), handle_of(nowhere)};
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> attributes(size);
  STARTUPINFOEXW startup{};
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  startup.StartupInfo.cb = sizeof(startup);
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = startup.StartupInfo.hStdOutput = handle_of(channel);
  startup.StartupInfo.hStdError = handle_of(nowhere);
  require(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size));
  require(UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                    handles.data(), sizeof(handles), nullptr, nullptr));
  PROCESS_INFORMATION started{};
  const bool has_started =
      CreateProcessW(program.c_str(), command_line(command).data(), nullptr, nullptr, TRUE,
                     CREATE_SUSPENDED | CREATE_NO_WINDOW | EXTENDED_STARTUPINFO_PRESENT, nullptr,
                     nullptr, &startup.StartupInfo, &started);
  const std::error_code error = windows::last_code();
  DeleteProcThreadAttributeList(startup.lpAttributeList);
  if (!has_started) throw std::system_error(error);
  return started;
}

}  // namespace

size_t Channel::send_some(std::string_view bytes, const WhileWaiting& while_waiting) const {
  return transfer(handle_of(end_), while_waiting, [&](DWORD* count, OVERLAPPED* request) {
    return WriteFile(handle_of(end_), bytes.data(), one_call_of(bytes.size()), count, request);
  });
}

size_t Channel::receive_some(std::span<char> bytes, const WhileWaiting& while_waiting) const {
  return transfer(handle_of(end_), while_waiting, [&](DWORD* count, OVERLAPPED* request) {
    return ReadFile(handle_of(end_), bytes.data(), one_call_of(bytes.size()), count, request);
  });
}

Child::Child(const Command& command) : job_(required(CreateJobObjectW(nullptr, nullptr))) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  require(SetInformationJobObject(handle_of(job_), JobObjectExtendedLimitInformation, &limits,
                                  sizeof(limits)));
  // Only a pipe with a name carries both ways, and can be waited on with a time limit.
  constexpr DWORD kBufferSize = 1 << 16;
  const fs::path name =
      fmt::format(R"(\\.\pipe\cleave-{}-{:08x})", GetCurrentProcessId(), std::random_device()());
  channel_ = Channel(required(CreateNamedPipeW(
      name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, kBufferSize, kBufferSize, 0, nullptr)));
  const PROCESS_INFORMATION started = spawn(command, open_for_child(name));
  id_ = reinterpret_cast<intptr_t>(started.hProcess);
  AssignProcessToJobObject(handle_of(job_), started.hProcess);
  ResumeThread(handle_of(windows::own(started.hThread)));
}

Child::~Child() {
  const Descriptor process(id_);
  if (process && TerminateProcess(handle_of(process), 1)) {
    WaitForSingleObject(handle_of(process), INFINITE);
  }
}

std::string Child::ending() {
  const Descriptor process(std::exchange(id_, -1));
  DWORD status = 0;
  WaitForSingleObject(handle_of(process), INFINITE);
  GetExitCodeProcess(handle_of(process), &status);
  constexpr DWORD kFirstException = 0x8000'0000;
  if (status >= kFirstException) return fmt::format("crashes (exception {:#x})", status);
  return fmt::format("exits with status {}", status);
}

Channel attach_to_parent() {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  Channel channel(windows::copy_of(GetStdHandle(STD_INPUT_HANDLE)));
  _dup2(_fileno(stderr), _fileno(stdout));
  SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
  return channel;
}

void set_variable(const char* name, const char* value) { _putenv_s(name, value); }

fs::path own_program() {
  std::wstring path(kLongestPath, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), kLongestPath));
  return path;
}

}  // namespace cleave::os
