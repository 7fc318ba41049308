// For bindings, whose views come from arrays that know where they are.
#pragma once

namespace gridlerp {

/// While it lives, the calls of this thread do not ask CUDA whether each view is on the device that
/// it names. Asking takes a tenth of a small call's time.
class KnownDevices {
 public:
  KnownDevices();
  KnownDevices(const KnownDevices&) = delete;
  KnownDevices& operator=(const KnownDevices&) = delete;
  ~KnownDevices();

 private:
  bool were_known_;
};

}  // namespace gridlerp
