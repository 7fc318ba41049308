#include "gridlerp/adjoint.hpp"

#include "gridlerp/resample.hpp"
#include "gridlerp/resize.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {

void Operation::adjoint(const ConstView&, const View&, Stream) const {
  fail("no adjoint");
}
void Operation::coordinate_gradient(const ConstView&, const ConstView&, const View&, Stream) const {
  fail("no gradient");
}
void Sampling::adjoint(const ConstView&, const View&, Stream) const {
  fail("no adjoint");
}
void Warping::adjoint(const ConstView&, const View&, Stream) const {
  fail("no adjoint");
}
void Resizer::adjoint(const ConstView&, const View&, Stream) const {
  fail("no adjoint");
}
void Remapping::adjoint(const ConstView&, const View&, Stream) const {
  fail("no adjoint");
}
void Resampler::adjoint(const ConstView&, const View&, const Call&) const {
  fail("no adjoint");
}
void Sampling::coordinate_gradient(const ConstView&, const ConstView&, const View&, Stream) const {
  fail("no gradient");
}
void Remapping::coordinate_gradient(const ConstView&, const ConstView&, const View&, Stream) const {
  fail("no gradient");
}
void Resampler::coordinate_gradient(const ConstView&, const ConstView&, const View&,
                                    const Call&) const {
  fail("no gradient");
}
void Warping::map_gradient(const ConstView&, const ConstView&, const std::optional<View>&,
                           const std::optional<View>&, Stream) const {
  fail("no gradient");
}

}  // namespace gridlerp
