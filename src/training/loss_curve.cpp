#include "training/loss_curve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "io/output_file.hpp"

namespace ingot::training {
namespace {

std::string as_csv(std::span<const TrainingStep> history) {
  std::string table = "step,loss,learning_rate,held_out_loss\n";
  if (const auto first = history.front().held_out_loss) table += fmt::format("0,,,{}\n", *first);
  for (const TrainingStep& row : history.subspan(1)) {
    table += fmt::format("{},{},{},{}\n", row.step, row.loss, row.learning_rate,
                         row.held_out_loss ? fmt::to_string(*row.held_out_loss) : "");
  }
  return table;
}

struct Point {
  double step;
  double loss;
};

/// A long run is drawn as the means of stretches of steps.
std::vector<Point> training_points(std::span<const TrainingStep> steps) {
  constexpr std::size_t most_points = 1000;
  const std::size_t stretch = divide_up(steps.size(), most_points);
  std::vector<Point> points;
  for (std::size_t first = 0; first < steps.size(); first += stretch) {
    const std::span part = steps.subspan(first, std::min(stretch, steps.size() - first));
    double total = 0;
    for (const TrainingStep& step : part) total += step.loss;
    points.push_back({static_cast<double>(part.back().step), total / static_cast<double>(part.size())});
  }
  return points;
}

/// From one round number to another, with a few between them.
struct Axis {
  Axis(double least, double most, double finest, double from, double to) : start{from}, end{to} {
    const double wanted = std::max((most - least) / 6, finest);
    const double power = std::pow(10, std::floor(std::log10(wanted)));
    for (const double multiple : {10, 5, 2, 1}) {
      if (multiple * power >= wanted) tick = multiple * power;
    }
    first = std::floor(least / tick) * tick;
    ticks = std::max(1, static_cast<int>(std::ceil((most - first) / tick)));
  }

  double value(int number) const { return first + number * tick; }
  double pixel(double of_value) const { return start + (end - start) * (of_value - first) / (ticks * tick); }

  double start;
  double end;
  double tick = 0;
  double first;
  int ticks;
};

std::string grid(const Axis& steps, const Axis& losses) {
  std::string svg;
  for (int i = 0; i <= losses.ticks; ++i) {
    const double y = losses.pixel(losses.value(i));
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/><text x='{}' y='{:.1f}' text-anchor='end'>{:g}</text>\n",
                       steps.start, y, steps.end, steps.start - 8, y + 4, losses.value(i));
  }
  for (int i = 0; i <= steps.ticks; ++i) {
    svg += fmt::format("<text x='{:.1f}' y='{}' text-anchor='middle'>{:.0f}</text>\n", steps.pixel(steps.value(i)),
                       losses.start + 20, steps.value(i));
  }
  return svg;
}

std::string as_svg(std::span<const TrainingStep> history) {
  const std::vector<Point> training = training_points(history.subspan(1));
  std::vector<Point> held_out;
  for (const TrainingStep& step : history) {
    if (step.held_out_loss) held_out.push_back({static_cast<double>(step.step), *step.held_out_loss});
  }
  std::vector<Point> all = training;
  all.insert(all.end(), held_out.begin(), held_out.end());
  const auto [least, most] = std::ranges::minmax(all, {}, &Point::loss);
  const Axis steps{0, training.back().step, 1, 70, 690};
  const Axis losses{least.loss, most.loss, std::max(1e-4, most.loss / 1000), 350, 50};
  const auto line = [&](const std::vector<Point>& points, std::string_view style) {
    if (points.size() == 1) {
      const auto [step, loss] = points.front();
      return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2' {}/>\n", steps.pixel(step), losses.pixel(loss), style);
    }
    std::string svg = fmt::format("<polyline fill='none' {} points='", style);
    for (const Point& point : points) {
      svg += fmt::format("{:.1f},{:.1f} ", steps.pixel(point.step), losses.pixel(point.loss));
    }
    return svg + "'/>\n";
  };
  return "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 400' font-family='sans-serif' font-size='13'>\n"
         "<title>Loss by step</title><rect width='720' height='400' fill='white'/>\n"
         "<text x='70' y='28'>Loss, in nats a token: <tspan fill='#1f66b3'>training</tspan> and "
         "<tspan fill='#c2500a'>held-out</tspan></text><text x='380' y='392' text-anchor='middle'>step</text>\n" +
         grid(steps, losses) + line(training, "stroke='#1f66b3' stroke-width='1.5'") +
         line(held_out, "stroke='#c2500a' stroke-width='2' stroke-dasharray='6 3'") + "</svg>\n";
}

}  // namespace

void write_loss_curve(const std::filesystem::path& folder, std::span<const TrainingStep> history) {
  io::replace_file(folder / loss_table_file, as_csv(history));
  io::replace_file(folder / loss_picture_file, as_svg(history));
}

}  // namespace ingot::training
