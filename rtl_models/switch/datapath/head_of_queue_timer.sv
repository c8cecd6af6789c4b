// Looks at an output's data VLs twice a lifetime, and expires a head that has not moved since the
// last look. After stall_count_i of those in a row, the VL discards everything for eight lifetimes.
module head_of_queue_timer #(
    parameter int Vls = 8
) (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic [    4:0] life_i,         // 4,096 cycles x 2^n; above 19, no limit
    input  logic [    2:0] stall_count_i,  // 0 never stalls
    input  logic           restart_i,
    input  logic [Vls-1:0] waiting_i,
    input  logic [Vls-1:0] sent_i,
    input  logic [Vls-1:0] discarded_i,
    output logic [Vls-1:0] discarding_o,
    output logic           idle_o
);
  localparam logic [4:0] LongestLife = 5'd19;
  localparam logic [4:0] StallLooks = 5'd16;

  logic [30:0] cycles_q;
  logic [Vls-1:0] unmoved_q, expired_q, stalled_q, expiring_q;
  logic [Vls*3-1:0] in_a_row_q;  // valid where expiring_q is set
  logic [Vls*5-1:0] looks_left_q;  // valid where stalled_q is set
  logic runs, looks;

  assign runs = life_i <= LongestLife && (waiting_i | stalled_q) != '0;
  assign looks = runs && cycles_q >= 31'd2048 << life_i;
  assign discarding_o = expired_q | stalled_q;
  assign idle_o = stalled_q == '0;

  function automatic logic [2:0] one_more(input logic is_valid, input logic [2:0] count);
    one_more = is_valid ? count + 1'b1 : 3'd1;
  endfunction

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      cycles_q <= '0;
      {unmoved_q, expired_q, stalled_q, expiring_q} <= '0;
      in_a_row_q <= '0;
      looks_left_q <= '0;
    end else if (restart_i) begin
      cycles_q <= '0;
      {unmoved_q, expired_q, stalled_q, expiring_q} <= '0;
    end else begin
      cycles_q <= runs && !looks ? cycles_q + 1'b1 : '0;
      unmoved_q <= (looks ? waiting_i : unmoved_q) & ~sent_i & ~discarded_i;
      expired_q <= expired_q & waiting_i & ~sent_i & ~discarded_i;
      expiring_q <= expiring_q & ~sent_i;
      if (looks) begin
        for (int vl = 0; vl < Vls; vl++) begin
          if (stalled_q[vl]) begin
            looks_left_q[vl*5+:5] <= looks_left_q[vl*5+:5] - 1'b1;
            if (looks_left_q[vl*5+:5] == 5'd1) stalled_q[vl] <= 1'b0;
          end else if (unmoved_q[vl] && !sent_i[vl] && !discarded_i[vl]) begin
            expired_q[vl] <= 1'b1;
            expiring_q[vl] <= 1'b1;
            in_a_row_q[vl*3+:3] <= one_more(expiring_q[vl], in_a_row_q[vl*3+:3]);
            if (stall_count_i != '0 && one_more(expiring_q[vl], in_a_row_q[vl*3+:3]) >= stall_count_i) begin
              stalled_q[vl] <= 1'b1;
              expiring_q[vl] <= 1'b0;
              looks_left_q[vl*5+:5] <= StallLooks;
            end
          end
        end
      end
    end
  end
endmodule
